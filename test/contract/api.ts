/** kubectl, the API server and its controllers. */
import { apiServiceQuery } from '../../cluster/render/dns-query.ts';
import type { ClusterSpec } from '../../cluster/spec.ts';
import type { Case } from './case.ts';

const KUBECTL = String.raw`k() { /usr/local/bin/kubectl --kubeconfig /etc/kubernetes/admin.conf --cache-dir "$PWD/cache" "$@"; }
soon() { for _ in {1..120}; do if "$@" &>said; then return; fi; sleep 0.5; done; cat said >&2; return 1; }
apply() { k apply --server-side --force-conflicts --field-manager=$1 --filename=- >/dev/null; }
field() { k get $1 "--output=jsonpath={$2}"; echo; }
map() { echo '{"apiVersion":"v1","kind":"ConfigMap","metadata":{"name":"contract"},"data":'"$1}"; }
worker=$(k get nodes '--selector=!node-role.kubernetes.io/control-plane' '--output=jsonpath={.items[*].metadata.name}')
patch() { k patch node $worker --type=merge --patch-file=/dev/stdin <<<"$1" >/dev/null; }
tidy() {
  k delete --ignore-not-found --wait=false configmap/contract deployment/contract poddisruptionbudget/contract >/dev/null
  patch '{"spec":{"unschedulable":null}}'
}
trap tidy EXIT
`;

/** One pod on the worker, of an image that the host has, under a budget that lets none go. */
const GUARDED_POD = String.raw`image=$(k get deployment/coredns --namespace=kube-system '--output=jsonpath={.spec.template.spec.containers[*].image}')
apply contract <<END
apiVersion: apps/v1
kind: Deployment
metadata: { name: contract }
spec:
  selector: { matchLabels: { app: contract } }
  template:
    metadata: { labels: { app: contract } }
    spec:
      nodeSelector: { kubernetes.io/hostname: $worker }
      containers: [{ name: contract, image: '$image' }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata: { name: contract }
spec: { minAvailable: 1, selector: { matchLabels: { app: contract } } }
END
counts() { [[ $(field $1 .status.$2) == 1 ]]; }
soon counts deployment/contract availableReplicas; soon counts poddisruptionbudget/contract currentHealthy
drain() { k drain $worker --ignore-daemonsets --pod-selector=app=contract "$@" &>said && echo drained || echo stuck; }
`;

const DEFAULTS = { dnsDomain: 'cluster.local', network: { serviceSubnets: ['10.233.0.0/18'] } } as ClusterSpec;

const CASES: Case[] = [
  {
    name: "cluster DNS has one address for the API's name",
    script: apiServiceQuery(DEFAULTS, '10.233.0.3').source,
    stdout: '   1\n',
  },
  {
    name: 'an apply that changes nothing keeps the version, and drops only what its own manager no longer sets',
    script: `${KUBECTL}map '{"a":"1","b":"2"}' | apply one; before=$(field configmap/contract .metadata.resourceVersion)
map '{"a":"1","b":"2"}' | apply one; [[ $(field configmap/contract .metadata.resourceVersion) == "$before" ]] && echo same
map '{"c":"3"}' | apply other; map '{"a":"4"}' | apply one
for key in a b c; do field configmap/contract .data.$key 2>/dev/null; done`,
    stdout: 'same\n4\n\n3\n',
  },
  {
    name: 'an object cannot be created twice',
    script: `${KUBECTL}for _ in 1 2; do map '{}' | k create --validate=false --filename=-; done`,
    code: 1,
    stdout: 'configmap/contract created\n',
    stderr: /\(AlreadyExists\).*configmaps "contract" already exists/,
  },
  {
    name: 'a missing object is an error unless it is ignored, and then nothing is printed',
    script: `${KUBECTL}k get --ignore-not-found --output=json configmap/contract deployment/contract
k delete --ignore-not-found configmap/contract; k get --raw /api/v1/nodes/contract`,
    code: 1,
    stdout: '',
    stderr: /\(NotFound\): nodes "contract" not found/,
  },
  {
    name: 'a kind that is not served is named as such',
    script: `${KUBECTL}k get --ignore-not-found --output=json Widget.v1.example.org`,
    code: 1,
    stderr: /doesn't have a resource type/,
  },
  {
    name: 'a patch that names an old version is refused',
    script: `${KUBECTL}old=$(field node/$worker .metadata.resourceVersion); patch '{"spec":{"unschedulable":true}}'
patch '{"metadata":{"resourceVersion":"'$old'"},"spec":{"unschedulable":null}}'`,
    code: 1,
    stderr: /\(Conflict\).*the object has been modified/,
  },
  {
    name: 'a drain that a budget holds up leaves the node cordoned, and goes through without eviction',
    script: `${KUBECTL}${GUARDED_POD}drain --timeout=1s; field node/$worker .spec.unschedulable
field poddisruptionbudget/contract .status.disruptionsAllowed; drain --timeout=60s --disable-eviction --grace-period=1
k get --raw "/api/v1/pods?fieldSelector=spec.nodeName=$worker&labelSelector=app=contract" | grep -o '"items":..'`,
    stdout: 'stuck\ntrue\n0\ndrained\n"items":[]\n',
  },
  {
    name: "a node's lease moves while its kubelet runs",
    script: `${KUBECTL}renewal() { k get --raw /apis/coordination.k8s.io/v1/namespaces/kube-node-lease/leases/$worker | grep -o '"renewTime":"[^"]*"'; }
first=$(renewal); moved() { [[ $(renewal) != "$first" ]]; }; soon moved`,
  },
  {
    name: 'a join token is let in until it is deleted',
    script: `${KUBECTL}k create --validate=false --filename=- >/dev/null <<END
apiVersion: v1
kind: Secret
type: bootstrap.kubernetes.io/token
metadata: { name: bootstrap-token-abcdef, namespace: kube-system }
stringData:
  token-id: abcdef
  token-secret: 0123456789abcdef
  usage-bootstrap-authentication: 'true'
  auth-extra-groups: system:bootstrappers:kubeadm:default-node-token
END
sed -e /client-certificate-data/d -e 's/client-key-data.*/token: abcdef.0123456789abcdef/' /etc/kubernetes/admin.conf >token.conf
joins() { k --kubeconfig token.conf get --raw /api/v1/namespaces/kube-system/configmaps/kubeadm-config; }; soon joins
k delete secret --namespace=kube-system bootstrap-token-abcdef >/dev/null
shut() { ! joins; }; soon shut; cat said`,
    stdout: /You must be logged in to the server/,
  },
  {
    name: 'kubectl does not talk to a server that its CA did not sign',
    script: `${KUBECTL}sed 's|certificate-authority-data.*|certificate-authority: /etc/kubernetes/pki/front-proxy-ca.crt|' /etc/kubernetes/admin.conf >other.conf
k --kubeconfig other.conf get --raw /readyz`,
    code: 1,
    stderr: /x509: certificate signed by unknown authority/,
  },
];

export const API: Case[] = CASES.map((one) => ({ ...one, stage: 'cluster' }));
