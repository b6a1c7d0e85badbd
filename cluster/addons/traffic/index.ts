export const TRAFFIC_MODULES = {};
