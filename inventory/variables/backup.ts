import * as is from './kinds.ts';
import { optional, setting } from './variable.ts';

const store = is.matching('a folder, or s3://BUCKET/PREFIX', /^(s3:\/\/[a-z\d][a-z\d.-]+(\/.*)?|(?!\w+:\/).+)$/);
const recipient = is.matching('an age public key, which starts with age1', /^age1[a-z\d]+$/);

export const BACKUP = {
  keelson_backup_store: optional(store, "Where backups go. A folder is the worker's."),
  keelson_backup_recipients: setting(is.listOf(recipient), [], 'The keys that a backup is encrypted to.'),
  keelson_backup_identity: optional(is.text, "The text of one of those keys' files. Only a restore reads it.", {
    secret: true,
  }),
  keelson_backup_keep: optional(is.integer(1), 'Keeps this many of the newest backups. With no rule, all are kept.'),
  keelson_backup_keep_days: optional(is.integer(1), 'Keeps the backups of this many days, however many they are.'),
  keelson_backup_s3_endpoint: optional(
    is.matching('an http or https URL without a password', /^https?:\/\/[^\s@]+$/),
    "By default the worker's `AWS_ENDPOINT_URL_S3` or `AWS_ENDPOINT_URL`, else Amazon's.",
  ),
  keelson_backup_s3_region: optional(
    is.matching('a region', /^[\w-]+$/),
    "By default the worker's `AWS_REGION` or `AWS_DEFAULT_REGION`, else us-east-1.",
  ),
  keelson_backup_s3_access_key: optional(is.line, "By default the worker's `AWS_ACCESS_KEY_ID`."),
  keelson_backup_s3_secret_key: optional(is.line, "By default the worker's `AWS_SECRET_ACCESS_KEY`.", { secret: true }),
};
