/** Networks and DNS components. */
export const NETWORK_MODULES = {};
