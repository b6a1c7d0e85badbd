import { posix } from 'node:path';
import { toolDrift } from '../../cluster/addons/tool-drift.ts';
import { toolArtifact, TOOLS, type ToolSpec } from '../../cluster/addons/tools.ts';
import { archOf } from '../../cluster/downloads.ts';
import { KEELSON } from '../../cluster/layout.ts';
import { sh } from '../../cluster/shell.ts';
import { converge } from '../host/converge.ts';
import { downloaderOf, downloadFile, type Downloader } from '../host/downloads.ts';
import { signatureOf } from '../host/facts-script.ts';
import { beside } from '../host/files.ts';
import { observe } from '../host/observe.ts';
import { here, type NodeSession } from '../session.ts';

export async function unpackTool(from: Downloader, tool: ToolSpec, version: string, path: string): Promise<void> {
  const machine = (await from.host.read('read its architecture', sh`uname -m`)).trim();
  const cached = await downloadFile(from, toolArtifact(tool, version, machine));
  const member = TOOLS[tool.name].member?.(archOf(machine) ?? 'amd64');
  const scratch = beside(path);
  await from.host.change(
    `install ${tool.name}`,
    sh`exec 9>${`${cached}.lock`}; flock 9; mkdir -p ${posix.dirname(path)}
discard() { rm -f ${scratch}; }; trap discard EXIT
${member === undefined ? sh`cat ${cached}` : sh`tar -xzOf ${cached} --no-anchored ${member}`} >${scratch}
chmod 755 ${scratch}; sync ${scratch}; mv -fT ${scratch} ${path}`,
  );
}

export async function setTools(session: NodeSession, tools: ToolSpec[]): Promise<void> {
  const seen = await observe(session);
  const { install, remove, settings } = toolDrift(session, tools, seen);
  for (const { tool, version } of install) {
    const [path, stamp] = [`${session.cluster.binDir}/${tool.name}`, `${KEELSON.programs}/${tool.name}`];
    await unpackTool(downloaderOf(session), tool, version, path);
    await here(session).change(
      `note ${tool.name}`,
      sh`mkdir -p ${KEELSON.programs}; echo ${path} >${stamp}.files
{ echo ${version}; ${signatureOf(path)}; } >${beside(stamp)}; mv -f ${beside(stamp)} ${stamp}`,
    );
  }
  for (const name of remove) {
    const stamp = `${KEELSON.programs}/${name}`;
    await here(session).change(
      `remove ${name}`,
      sh`rm -f ${`${session.cluster.binDir}/${name}`} ${stamp}.files ${stamp}`,
    );
  }
  await converge(session, settings, seen);
}
