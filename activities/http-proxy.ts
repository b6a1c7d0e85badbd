import type { Dispatcher } from 'undici';

/** The way out through a proxy, in the two forms that libraries take. */
export interface ProxiedAccess {
  dispatcher: Dispatcher;
  fetch: typeof fetch;
}

export interface ProxySettings {
  httpProxy: string;
  httpsProxy: string;
  noProxy: string;
}

/** Node's own `fetch` reads none of these variables. */
export function proxySettings(env: NodeJS.ProcessEnv): ProxySettings | undefined {
  const [httpProxy = '', httpsProxy = '', noProxy = ''] = ['http_proxy', 'https_proxy', 'no_proxy'].map(
    (name) => env[name] ?? env[name.toUpperCase()],
  );
  const asUrl = (proxy: string): string => (proxy === '' || proxy.includes('://') ? proxy : `http://${proxy}`);
  return httpProxy || httpsProxy ? { httpProxy: asUrl(httpProxy), httpsProxy: asUrl(httpsProxy), noProxy } : undefined;
}

export async function proxiedAccess(settings: ProxySettings | undefined): Promise<ProxiedAccess | undefined> {
  if (settings === undefined) return undefined;
  const undici = await import('undici');
  const dispatcher = new undici.EnvHttpProxyAgent(settings);
  const through: typeof undici.fetch = (url, init) => undici.fetch(url, { ...init, dispatcher });
  return { dispatcher, fetch: through as typeof fetch };
}
