//! The calls of the container runtime interface that the agent makes, with only the fields
//! that it reads. Field numbers are those of `runtime.v1`, and for images those of containerd's own API.

use crate::protocol::ContainerCommand;
use std::collections::BTreeMap;
use std::net::Ipv4Addr;
use std::time::Duration;

use anyhow::Result;
use prost::{Enumeration, Message};
use tonic::transport::{Channel, Endpoint};

use crate::protocol::Executed;
use crate::wait::{limited, seconds};

#[derive(Message)]
struct Everything {}

#[derive(Message)]
struct Sandboxes {
    #[prost(message, repeated, tag = 1)]
    items: Vec<Sandbox>,
}

#[derive(Clone, Message)]
pub struct Sandbox {
    #[prost(string, tag = 1)]
    pub id: String,
    #[prost(message, required, tag = 2)]
    pub metadata: SandboxMetadata,
    #[prost(enumeration = "SandboxState", tag = 3)]
    pub state: i32,
    #[prost(btree_map = "string, string", tag = 5)]
    pub labels: BTreeMap<String, String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Enumeration)]
pub enum SandboxState {
    Ready = 0,
    NotReady = 1,
}

#[derive(Clone, Message)]
pub struct SandboxMetadata {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(string, tag = 2)]
    pub uid: String,
    #[prost(string, tag = 3)]
    pub namespace: String,
}

#[derive(Message)]
struct Containers {
    #[prost(message, repeated, tag = 1)]
    containers: Vec<Container>,
}

#[derive(Clone, Message)]
pub struct Container {
    #[prost(string, tag = 1)]
    pub id: String,
    #[prost(string, tag = 2)]
    pub sandbox: String,
    #[prost(message, required, tag = 3)]
    pub metadata: ContainerMetadata,
    #[prost(enumeration = "ContainerState", tag = 6)]
    pub state: i32,
}

#[derive(Clone, Copy, Debug, PartialEq, Enumeration)]
pub enum ContainerState {
    Created = 0,
    Running = 1,
    Exited = 2,
    Unknown = 3,
}

#[derive(Clone, Message)]
pub struct ContainerMetadata {
    #[prost(string, tag = 1)]
    pub name: String,
    #[prost(uint32, tag = 2)]
    pub attempt: u32,
}

#[derive(Message)]
struct Named {
    #[prost(string, tag = 1)]
    name: String,
}

#[derive(Message)]
struct SandboxResponse {
    #[prost(message, required, tag = 1)]
    status: SandboxStatus,
}

#[derive(Message)]
struct SandboxStatus {
    #[prost(message, required, tag = 5)]
    network: Network,
}

#[derive(Message)]
struct Network {
    #[prost(string, tag = 1)]
    address: String,
}

#[derive(Message)]
struct ImageResponse {
    #[prost(message, required, tag = 1)]
    image: Image,
}

#[derive(Message)]
struct Image {
    #[prost(message, required, tag = 3)]
    target: Descriptor,
}

#[derive(Message)]
pub struct Descriptor {
    #[prost(string, tag = 1)]
    pub media_type: String,
    #[prost(string, tag = 2)]
    pub digest: String,
}

#[derive(Message)]
struct StatusResponse {
    #[prost(message, required, tag = 1)]
    status: Status,
}

#[derive(Message)]
struct Status {
    #[prost(int32, tag = 7)]
    exit_code: i32,
}

#[derive(Message)]
struct ExecRequest {
    #[prost(string, tag = 1)]
    container: String,
    #[prost(string, repeated, tag = 2)]
    command: Vec<String>,
    #[prost(int64, tag = 3)]
    seconds: i64,
}

#[derive(Message)]
struct ExecResponse {
    #[prost(bytes = "vec", tag = 1)]
    stdout: Vec<u8>,
    #[prost(bytes = "vec", tag = 2)]
    stderr: Vec<u8>,
    #[prost(int32, tag = 3)]
    status: i32,
}

pub struct Runtime(tonic::client::Grpc<Channel>);

impl Runtime {
    pub fn new() -> Result<Self> {
        let endpoint = Endpoint::try_from("unix:///run/containerd/containerd.sock")?;
        Ok(Self(tonic::client::Grpc::new(endpoint.connect_lazy())))
    }

    async fn call<Q, A>(&mut self, method: &str, request: Q, limit: Duration) -> Result<A>
    where
        Q: Message + 'static,
        A: Message + Default + 'static,
    {
        let service = if method.contains('/') { "" } else { "runtime.v1.RuntimeService/" };
        let (path, mut request) = (format!("/{service}{method}").parse()?, tonic::Request::new(request));
        request.metadata_mut().insert("containerd-namespace", "k8s.io".parse()?);
        limited(limit, method, async {
            self.0.ready().await?;
            let codec = tonic_prost::ProstCodec::default();
            Ok(self.0.unary(request, path, codec).await?.into_inner())
        })
        .await
    }

    /// Containers come first, so that the sandbox of each is in the second list.
    pub async fn list(&mut self) -> Result<(Vec<Container>, Vec<Sandbox>)> {
        let containers: Containers = self.call("ListContainers", Everything {}, seconds(1)).await?;
        let sandboxes: Sandboxes = self.call("ListPodSandbox", Everything {}, seconds(1)).await?;
        Ok((containers.containers, sandboxes.items))
    }

    /// `None` for a sandbox in the node's own network.
    pub async fn address(&mut self, sandbox: String) -> Result<Option<Ipv4Addr>> {
        let answer: SandboxResponse =
            self.call("PodSandboxStatus", Named { name: sandbox }, seconds(1)).await?;
        Ok(answer.status.network.address.parse().ok())
    }

    /// The manifest of the image of this full name.
    pub async fn manifest(&mut self, name: String) -> Result<Descriptor> {
        let method = "containerd.services.images.v1.Images/Get";
        Ok(self.call::<_, ImageResponse>(method, Named { name }, seconds(10)).await?.image.target)
    }

    /// Of a container that has exited.
    pub async fn exit_code(&mut self, container: String) -> Result<i32> {
        let answer: StatusResponse =
            self.call("ContainerStatus", Named { name: container }, seconds(1)).await?;
        Ok(answer.status.exit_code)
    }
}

pub async fn exec(ContainerCommand { container, command, limit }: ContainerCommand) -> Result<Executed> {
    let request = ExecRequest { container, command, seconds: limit.as_secs().max(1).try_into()? };
    let answer: ExecResponse = Runtime::new()?.call("ExecSync", request, limit + seconds(1)).await?;
    let text = |bytes| String::from_utf8_lossy(bytes).into_owned();
    Ok(Executed { status: answer.status.into(), stdout: text(&answer.stdout), stderr: text(&answer.stderr) })
}
