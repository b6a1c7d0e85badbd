export const CUSTOM_MODULES = {};
