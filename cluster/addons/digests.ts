/** The SHA-256 of makers' manifests, by their URLs before any mirror is filled in. */
export const MANIFEST_DIGESTS: Record<string, string> = {
  '{raw}/argoproj/argo-cd/v2.14.21/manifests/install.yaml':
    'ee39d40847bbb36154ebcdf2f5c93e0a9001ab60131afb60dbe42981a069699e',
  '{raw}/cloudnativelabs/kube-router/v2.1.1/daemonset/kubeadm-kuberouter-all-features.yaml':
    '2a4b764690a5ba0210b882888cc3544f96692a10c00582be637b3141b12b158e',
  '{raw}/cloudnativelabs/kube-router/v2.1.1/daemonset/kubeadm-kuberouter.yaml':
    '847b9b7a47c31d8e10149f5b4d94c78ea214d1c1d70df1640744ae21b0b9121a',
  '{raw}/flannel-io/flannel/v0.28.4/Documentation/kube-flannel.yml':
    '0bd380eb4954227c903bdea96dc9254650badd2d45ebe31978a47c3ffe2e9727',
  '{raw}/kubernetes/dashboard/v2.7.0/aio/deploy/recommended.yaml':
    '943ae40251f1ba64ef012c53271bf6766d1883dd024093e854567b56443764b8',
  '{raw}/kubernetes/ingress-nginx/controller-v1.13.3/deploy/static/provider/baremetal/deploy.yaml':
    '6e9d7631a7052e2824174518353c1b30c812d3a8e80c50f5c079f6d6e2aa86ec',
  '{raw}/kubernetes/ingress-nginx/controller-v1.15.1/deploy/static/provider/baremetal/deploy.yaml':
    '16b9b62df45b8ed8f1ecaed0341d583b3360e4b63c41fe00413f6a1fa2f95bec',
  '{raw}/metallb/metallb/v0.13.9/config/manifests/metallb-native.yaml':
    'acf9490589d58d94df025228b58e4bf22190a3d8e50c53736a30b814302a9f77',
  '{raw}/projectcalico/calico/v3.31.7/manifests/calico-etcd.yaml':
    '803b42e41514056216773c7da85d7c391c5dbd3a042eb2f602026efcc5c9c0ed',
  '{raw}/projectcalico/calico/v3.31.7/manifests/calico-typha.yaml':
    '86bdaabf6098f98320773a257f3408f70a8654e9ccf26a48e717ef2d028d71b7',
  '{raw}/projectcalico/calico/v3.31.7/manifests/calico-vxlan.yaml':
    '324475bc90d0fc6b432092b91a011190fdaed47823fcc936762ea58507c6a5a3',
  '{raw}/projectcalico/calico/v3.31.7/manifests/calico.yaml':
    'd6d8a489a4ed8e5b8efd8b339047b496ca657b55ee2e3618e791507b0a853e8d',
  '{raw}/projectcalico/calico/v3.31.7/manifests/crds.yaml':
    '1d6d5e523f92ee1e8227a48c016229c668f94035431b82f19139affeb45dbeff',
  '{raw}/rancher/local-path-provisioner/v0.0.32/deploy/local-path-storage.yaml':
    '1389a68e17a3035b7be0fdada9a9ecc7063cc2e5fee88fcbf9bfd87c0e30a38c',
};

/** The SHA-256 of tools, for amd64 and for arm64, as Kubespray's releases record them. */
export const TOOL_DIGESTS: Record<string, [string, string]> = {
  'helm 3.18.4': [
    'f8180838c23d7c7d797b208861fecb591d9ce1690d8704ed1e4cb8e2add966c1',
    'c0a45e67eef0c7416a8a8c9e9d5d2d30d70e4f4d3f7bea5de28241fffa8f3b89',
  ],
  'crictl 1.36.0': [
    '83855e114566a8a8c44c548d515670f51de3a5e1da8b2effb59870e2f10c25a3',
    '68328594ccf780a80ae2b092d9f6ce484eec7cf540c275242e8fd954bfd95332',
  ],
  'crictl 1.35.0': [
    '2e141e5b22cb189c40365a11807d69b76b9b3caced89fac2f4ec879408ce2177',
    '519071de89b64c43e2a1661bb5489c6c3fd5e9e5fcef75e50e542b0c891f1118',
  ],
  'crictl 1.34.0': [
    'a8ff2a3edb37a98daf3aba7c3b284fe0aa5bff24166d896ab9ef64c8913c9f51',
    'c31d252e203df5f4cf37f314bd3092eb79087e791631c1e607087c74b6d0423f',
  ],
  'crictl 1.33.0': [
    '8307399e714626e69d1213a4cd18c8dec3d0201ecdac009b1802115df8973f0f',
    'e1f34918d77d5b4be85d48f5d713ca617698a371b049ea1486000a5e86ab1ff3',
  ],
  'nerdctl 2.3.0': [
    'e81f6f999cce35ed998cf24b922855d37306bf2ff0e4c0df80492d82b0b58fd6',
    '7c53628e76cdb6bd7642f8aef7f838d413dd53957c6bbf5a78dc2208d58b81f1',
  ],
  'calicoctl 3.31.7': [
    '1b91928adc39861ba5e04d8d15c4ce489731269b07a8e7444c0fdf677f041113',
    'd7adff41398cb77b97451bf238022376382725ff231228f78b3ebc35d9fb9fda',
  ],
};
