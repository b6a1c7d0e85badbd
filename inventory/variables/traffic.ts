import { z } from 'zod';
import { digests } from './downloads.ts';
import * as is from './kinds.ts';
import { LINUX, namespace, texts, tolerations } from './traffic-kinds.ts';
import { METALLB } from './traffic-metallb.ts';
import { optional, setting, type Variable } from './variable.ts';

function image(template: string, about: string): Variable<string> {
  return setting(is.imageName, template, about);
}

const tag = (): Variable<string | undefined> => optional(is.imageTag, 'Its tag.');
const pin = (): Variable<string | undefined> => optional(is.digest, 'Pins it.');

const streams = is.mapOf(
  is.kind('a port', is.port.schema.transform(String)),
  is.matching('namespace/service:port', /^[a-z\d-]+\/[a-z\d-]+:[\w-]+(:(PROXY)?){0,2}$/i),
);

const INGRESS_NGINX = {
  ingress_nginx_enabled: setting(is.boolean, false, 'ingress-nginx, which is retired.'),
  ingress_nginx_version: optional(is.version, 'Its version.'),
  ingress_nginx_namespace: setting(namespace, 'ingress-nginx', 'Its namespace.'),
  ingress_nginx_class: setting(is.objectName, 'nginx', 'Its IngressClass.'),
  ingress_nginx_default: setting(is.boolean, false, 'Makes that the default class.'),
  ingress_nginx_without_class: setting(is.boolean, true, 'Serves Ingresses that name no class too.'),
  ingress_nginx_host_network: setting(is.boolean, false, "Runs it on each node's network, with no Service."),
  ingress_nginx_insecure_port: setting(is.port, 80, "Each node's port for HTTP."),
  ingress_nginx_secure_port: setting(is.port, 443, "Each node's port for HTTPS."),
  ingress_nginx_metrics_port: setting(is.port, 10254, "Each node's port for metrics."),
  ingress_nginx_service_type: setting(
    is.oneOf('ClusterIP', 'NodePort', 'LoadBalancer'),
    'LoadBalancer',
    "Its Service's type.",
  ),
  ingress_nginx_service_nodeport_http: optional(is.port, 'Its node port for HTTP.'),
  ingress_nginx_service_nodeport_https: optional(is.port, 'Its node port for HTTPS.'),
  ingress_nginx_service_annotations: setting(texts, {}, 'Its annotations.'),
  ingress_publish_status_address: optional(is.line, 'The addresses that Ingresses show, with commas between them.'),
  ingress_nginx_publish_service: setting(
    is.lineOrEmpty,
    '{{ ingress_nginx_namespace }}/ingress-nginx',
    "Or else the Service whose addresses they show. If empty, the nodes'.",
  ),
  ingress_nginx_nodeselector: setting(is.nodeSelector, LINUX, 'Where it runs.'),
  ingress_nginx_tolerations: setting(tolerations, [], 'What it tolerates.'),
  ingress_nginx_configmap: setting(texts, {}, "nginx's settings."),
  ingress_nginx_configmap_tcp_services: setting(streams, {}, 'TCP ports that it passes on.'),
  ingress_nginx_configmap_udp_services: setting(streams, {}, 'UDP ports that it passes on.'),
  ingress_nginx_extra_args: setting(is.listOf(is.line), [], 'More arguments for the controller.'),
  ingress_nginx_termination_grace_period_seconds: setting(is.count, 300, 'How long a pod may take to stop.'),
  ingress_nginx_probe_initial_delay_seconds: setting(is.count, 10, 'How long until it is first probed.'),
  ingress_nginx_webhook_enabled: setting(is.boolean, false, 'Checks each Ingress before the API takes it.'),
  ingress_nginx_webhook_job_ttl: setting(
    is.count,
    1800,
    "For how many seconds the Jobs that make the webhook's certificate stay.",
  ),
  ingress_nginx_opentelemetry_enabled: setting(
    is.boolean,
    false,
    'Adds the OpenTelemetry module, which is built in from 1.10.',
  ),
  ingress_nginx_controller_image_repo: image(
    '{{ kube_image_repo }}/ingress-nginx/controller',
    "The controller's image.",
  ),
  ingress_nginx_controller_image_tag: tag(),
  ingress_nginx_controller_digest_checksum: pin(),
  ingress_nginx_kube_webhook_certgen_image_repo: image(
    '{{ kube_image_repo }}/ingress-nginx/kube-webhook-certgen',
    "The Jobs' image.",
  ),
  ingress_nginx_kube_webhook_certgen_image_tag: tag(),
  ingress_nginx_opentelemetry_image_repo: image(
    '{{ kube_image_repo }}/ingress-nginx/opentelemetry',
    "The module's image.",
  ),
  ingress_nginx_opentelemetry_image_tag: setting(is.imageTag, 'v20230721-3e2062ee5', 'Its tag.'),
};

const certificates = is.opaque('certificates in PEM', z.string().regex(/-----BEGIN CERTIFICATE-----/));
const proxy = (about: string): Variable<string | undefined> => optional(is.lineOrEmpty, about);

const CERT_MANAGER = {
  cert_manager_enabled: setting(is.boolean, false, 'cert-manager.'),
  cert_manager_version: optional(is.version, 'Its version.'),
  cert_manager_namespace: setting(namespace, 'cert-manager', 'Its namespace.'),
  cert_manager_leader_election_namespace: setting(namespace, 'kube-system', 'Where its leases are.'),
  cert_manager_nodeselector: setting(is.nodeSelector, {}, 'Where its pods run.'),
  cert_manager_tolerations: setting(tolerations, [], 'What they tolerate.'),
  cert_manager_affinity: setting(is.object, {}, 'Their affinity.'),
  cert_manager_user: setting(is.count, 1001, 'Has no effect, in Kubespray either.'),
  cert_manager_http_proxy: proxy('In place of `http_proxy`. If empty, none.'),
  cert_manager_https_proxy: proxy('In place of `https_proxy`. If empty, none.'),
  cert_manager_no_proxy: optional(is.listOf(is.line), 'In place of `no_proxy`.'),
  cert_manager_dns_policy: setting(
    is.oneOf('ClusterFirst', 'ClusterFirstWithHostNet', 'Default', 'None'),
    'ClusterFirst',
    "The controller's `dnsPolicy`.",
  ),
  cert_manager_dns_config: setting(is.object, {}, 'Its `dnsConfig`.'),
  cert_manager_controller_extra_args: setting(is.listOf(is.line), [], 'More arguments for it.'),
  cert_manager_trusted_internal_ca: optional(
    certificates,
    "What it trusts besides public CAs, as for an ACME server of one's own.",
  ),
  cert_manager_controller_image_repo: image(
    '{{ quay_image_repo }}/jetstack/cert-manager-controller',
    "The controller's image.",
  ),
  cert_manager_controller_image_tag: tag(),
  cert_manager_controller_digest_checksum: pin(),
  cert_manager_cainjector_image_repo: image(
    '{{ quay_image_repo }}/jetstack/cert-manager-cainjector',
    "The CA injector's image.",
  ),
  cert_manager_cainjector_image_tag: tag(),
  cert_manager_cainjector_digest_checksum: pin(),
  cert_manager_webhook_image_repo: image('{{ quay_image_repo }}/jetstack/cert-manager-webhook', "The webhook's image."),
  cert_manager_webhook_image_tag: tag(),
  cert_manager_webhook_digest_checksum: pin(),
  // A mirror that was filled for Kubespray lacks this image, and that would show only when a renewal fails.
  cert_manager_acmesolver_image_repo: image(
    'quay.io/jetstack/cert-manager-acmesolver',
    'The image that answers HTTP-01 challenges.',
  ),
  cert_manager_acmesolver_image_tag: tag(),
};

const GATEWAY_API = {
  gateway_api_enabled: setting(is.boolean, false, "Gateway API's resource definitions."),
  gateway_api_version: optional(is.version, 'Their version.'),
  gateway_api_channel: optional(is.oneOf('standard', 'experimental'), 'Their channel. By default, `standard`.'),
  gateway_api_experimental_channel: setting(is.boolean, false, 'The same, as Kubespray had it up to 2.27.'),
  gateway_api_crds_download_url: optional(is.listOf(is.url), "In place of the release's bundle: one URL, or several."),
  gateway_api_standard_crds_checksums: digests,
  gateway_api_experimental_crds_checksums: digests,
};

export const TRAFFIC = { ...METALLB, ...INGRESS_NGINX, ...CERT_MANAGER, ...GATEWAY_API };
