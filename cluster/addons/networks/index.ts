export const NETWORK_MODULES = {};
