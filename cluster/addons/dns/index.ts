export const DNS_MODULES = {};
