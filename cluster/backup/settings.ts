/** Apart from the spec, so that no other operation needs these secrets. Any text here may hold a sealed one. */
export interface BackupSettings {
  /** A folder on the worker, or `s3://BUCKET/PREFIX`. */
  store?: string;
  /** age public keys. */
  recipients: string[];
  /** The text of an age key file. */
  identity?: string;
  retention: Retention;
  s3: S3Settings;
}

/** A backup stays while either rule keeps it. With neither, all stay. */
export interface Retention {
  count?: number;
  days?: number;
}

/** What is absent comes from the worker's `AWS_*` variables. */
export interface S3Settings {
  endpoint?: string;
  region?: string;
  accessKey?: string;
  secretKey?: string;
}
