export const CALICO_MODULES = {};
