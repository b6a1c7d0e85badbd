import { canBeDrained, confirmGone, deleteNode, markRemoved } from './api/departure.ts';
import { repointApiServer } from './etcd/api-servers.ts';
import { claimFirstControlPlane, forgetWipedMembers, joinEtcd } from './etcd/join.ts';
import { removeMember } from './etcd/members.ts';
import { resetHost, stopControlPlane } from './host/reset.ts';
import { endSchedules } from './schedules.ts';

/** The steps by which hosts join etcd, and leave the cluster. */
export const MEMBER_STEPS = {
  claimFirstControlPlane,
  forgetWipedMembers,
  joinEtcd,
  repointApiServer,
  canBeDrained,
  markRemoved,
  stopControlPlane,
  removeMember,
  resetHost,
  deleteNode,
  confirmGone,
  endSchedules,
};
