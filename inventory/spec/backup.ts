import type { BackupSettings } from '../../cluster/backup/settings.ts';
import type { Scope } from '../scope.ts';

export function backupOf(scope: Scope): BackupSettings {
  return {
    store: scope.get('keelson_backup_store'),
    recipients: scope.get('keelson_backup_recipients'),
    identity: scope.get('keelson_backup_identity'),
    retention: { count: scope.get('keelson_backup_keep'), days: scope.get('keelson_backup_keep_days') },
    s3: {
      endpoint: scope.get('keelson_backup_s3_endpoint'),
      region: scope.get('keelson_backup_s3_region'),
      accessKey: scope.get('keelson_backup_s3_access_key'),
      secretKey: scope.get('keelson_backup_s3_secret_key'),
    },
  };
}
