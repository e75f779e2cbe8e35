//! Having the `ingress` add-on serve what was written for another controller.

use http::Method;
use serde_json::{Value, json};

use super::prelude::*;
use crate::cluster::{Cluster, Patch, items, name_of};

const TRAEFIK: &str = "/apis/apps/v1/namespaces/ingress/deployments/traefik";
const NETWORKING: &str = "networking.k8s.io/v1";
const GATEWAYS: &str = "gateway.networking.k8s.io/v1";
const GATEWAY_FLAG: &str = "--providers.kubernetesgateway";

/// A kind of class, and how Traefik is named in one.
struct Classes {
    version: &'static str,
    kind: &'static str,
    collection: &'static str,
    key: &'static str,
    controller: &'static str,
}

const OF_INGRESSES: Classes = Classes {
    version: NETWORKING,
    kind: "IngressClass",
    collection: "ingressclasses",
    key: "controller",
    controller: "traefik.io/ingress-controller",
};

const OF_GATEWAYS: Classes = Classes {
    version: GATEWAYS,
    kind: "GatewayClass",
    collection: "gatewayclasses",
    key: "controllerName",
    controller: "traefik.io/gateway-controller",
};

async fn find(cluster: &Cluster, path: &str) -> Result<Option<Value>> {
    let answer = cluster.api.send(Method::GET, path, None).await?;
    if answer.status == 404 { Ok(None) } else { answer.json().map(Some) }
}

fn title(object: &Value) -> Result<String> {
    Ok(format!("{}/{}", object["metadata"]["namespace"].as_str().unwrap_or_default(), name_of(object)?))
}

impl Classes {
    /// Gives the class to Traefik unless it exists, and tells who serves `user`. Says whether Traefik does.
    async fn claim(&self, cluster: &Cluster, class: &str, user: String) -> Result<bool> {
        let path = format!("/apis/{}/{}/{class}", self.version, self.collection);
        let spec = json!({self.key: self.controller});
        let wanted =
            json!({"apiVersion": self.version, "kind": self.kind, "metadata": {"name": class}, "spec": spec});
        let found = match find(cluster, &path).await? {
            Some(found) => found,
            None => cluster.api.patch(&path, Patch::Apply, &wanted).await?,
        };
        let controller = found["spec"][self.key].as_str().unwrap_or_default();
        let server = match controller == self.controller {
            true => "Traefik serves it, and heeds no other controller's annotations".to_owned(),
            false => format!("that belongs to {controller}, so Traefik does not serve it"),
        };
        cluster.teller.note(format!("{user} has the class `{class}`; {server}"));
        Ok(controller == self.controller)
    }
}

pub async fn adopt(cluster: &Cluster) -> Result<()> {
    let Some(traefik) = find(cluster, TRAEFIK).await? else { return Ok(()) };
    adopt_ingresses(cluster).await?;
    let Some(gateways) = find(cluster, &format!("/apis/{GATEWAYS}/gateways")).await? else { return Ok(()) };
    for gateway in items(&gateways) {
        let class = gateway["spec"]["gatewayClassName"].as_str().unwrap_or_default();
        OF_GATEWAYS.claim(cluster, class, format!("the Gateway {}", title(gateway)?)).await?;
    }
    // Without the kinds, Traefik would keep asking for them.
    const ARGUMENTS: &str = "/spec/template/spec/containers/0/args";
    if traefik
        .pointer(ARGUMENTS)
        .and_then(Value::as_array)
        .is_some_and(|flags| !flags.contains(&GATEWAY_FLAG.into()))
    {
        let patch = json!([{"op": "add", "path": format!("{ARGUMENTS}/-"), "value": GATEWAY_FLAG}]);
        cluster.api.patch(TRAEFIK, Patch::Json, &patch).await?;
    }
    Ok(())
}

async fn adopt_ingresses(cluster: &Cluster) -> Result<()> {
    for ingress in items(&cluster.api.get(&format!("/apis/{NETWORKING}/ingresses")).await?) {
        let named = ingress["spec"]["ingressClassName"].as_str();
        let annotated = ingress["metadata"]["annotations"]["kubernetes.io/ingress.class"].as_str();
        let class = named.or(annotated).filter(|class| *class != "traefik" && class.parse::<Name>().is_ok());
        let Some(class) = class else { continue };
        // Traefik goes by the older annotation only for its own name.
        if OF_INGRESSES.claim(cluster, class, format!("the Ingress {}", title(ingress)?)).await?
            && named.is_none()
        {
            let path =
                format!("/apis/{NETWORKING}/namespaces/{}", title(ingress)?.replacen('/', "/ingresses/", 1));
            cluster.api.patch(&path, Patch::Merge, &json!({"spec": {"ingressClassName": class}})).await?;
        }
    }
    Ok(())
}
