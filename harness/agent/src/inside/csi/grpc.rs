//! As much of gRPC and HTTP/2 as the kubelet's calls need. The kubelet gives a socket's path as the authority
//! of its requests, and the `h2` crate refuses those.

use std::collections::BTreeMap;
use std::io::{Read, Write};

use anyhow::{Context, Result, anyhow};
use bytes::{Buf, BufMut};
use loona_hpack::{Decoder, Encoder};

const PREFACE_BYTES: usize = 24;
/// Before each message: whether it is compressed, and its length.
const PREFIX_BYTES: usize = 5;

const DATA: u8 = 0;
const HEADERS: u8 = 1;
const SETTINGS: u8 = 4;
const PING: u8 = 6;
const WINDOW_UPDATE: u8 = 8;

const END_STREAM: u8 = 1;
const ACK: u8 = 1;
const END_HEADERS: u8 = 4;

struct Frame {
    kind: u8,
    flags: u8,
    stream: u32,
    payload: Vec<u8>,
}

impl Frame {
    fn read(from: &mut impl Read) -> std::io::Result<Self> {
        let mut head = [0; 9];
        from.read_exact(&mut head)?;
        let mut head = &head[..];
        let mut payload = vec![0; head.get_uint(3) as usize];
        from.read_exact(&mut payload)?;
        Ok(Self { kind: head.get_u8(), flags: head.get_u8(), stream: head.get_u32(), payload })
    }
}

fn send(to: &mut impl Write, kind: u8, flags: u8, stream: u32, payload: &[u8]) -> std::io::Result<()> {
    let mut frame = Vec::new();
    frame.put_uint(payload.len() as u64, 3);
    frame.put_slice(&[kind, flags]);
    frame.put_u32(stream);
    frame.put_slice(payload);
    to.write_all(&frame)
}

fn reply(
    to: &mut impl Write,
    encoder: &mut Encoder,
    stream: u32,
    outcome: Result<Vec<u8>>,
) -> std::io::Result<()> {
    let mut block = |fields: [(&str, &str); 2]| {
        encoder.encode(fields.map(|(name, value)| (name.as_bytes(), value.as_bytes())))
    };
    send(
        to,
        HEADERS,
        END_HEADERS,
        stream,
        &block([(":status", "200"), ("content-type", "application/grpc")]),
    )?;
    let (status, why) = match outcome {
        Ok(message) => {
            send(to, DATA, 0, stream, &[&[0], &(message.len() as u32).to_be_bytes()[..], &message].concat())?;
            ("0", String::new())
        }
        Err(error) => ("13", format!("{error:#}").replace(|mark: char| !mark.is_ascii_graphic(), " ")),
    };
    send(
        to,
        HEADERS,
        END_HEADERS | END_STREAM,
        stream,
        &block([("grpc-status", status), ("grpc-message", why.trim())]),
    )
}

/// Answers calls until the client hangs up. `answer` gets the method's path and the request.
pub fn converse(mut peer: impl Read + Write, answer: impl Fn(&str, &[u8]) -> Result<Vec<u8>>) -> Result<()> {
    send(&mut peer, SETTINGS, 0, 0, &[])?;
    peer.read_exact(&mut [0; PREFACE_BYTES])?;
    let (mut decoder, mut encoder) = (Decoder::new(), Encoder::new());
    let mut calls: BTreeMap<u32, (String, Vec<u8>)> = BTreeMap::new();
    while let Ok(Frame { kind, flags, stream, payload }) = Frame::read(&mut peer) {
        match kind {
            SETTINGS if flags & ACK == 0 => send(&mut peer, SETTINGS, ACK, 0, &[])?,
            PING if flags & ACK == 0 => send(&mut peer, PING, ACK, 0, &payload)?,
            HEADERS => {
                let fields = decoder.decode(&payload).map_err(|error| anyhow!("bad headers: {error}"))?;
                let (_, path) = fields.into_iter().find(|(name, _)| name == b":path").context("no method")?;
                calls.insert(stream, (String::from_utf8(path)?, Vec::new()));
            }
            DATA => {
                if !payload.is_empty() {
                    send(&mut peer, WINDOW_UPDATE, 0, 0, &(payload.len() as u32).to_be_bytes())?;
                }
                calls.entry(stream).or_default().1.extend(payload);
                if flags & END_STREAM != 0
                    && let Some((path, body)) = calls.remove(&stream)
                {
                    let outcome = answer(&path, body.get(PREFIX_BYTES..).unwrap_or_default());
                    reply(&mut peer, &mut encoder, stream, outcome)?;
                }
            }
            _ => {}
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::os::unix::net::UnixListener;

    use anyhow::ensure;
    use tonic::transport::Endpoint;

    use super::*;

    #[tokio::test]
    async fn a_real_client_gets_answers_and_errors_on_one_connection() {
        let folder = tempfile::tempdir().unwrap();
        let socket = folder.path().join("socket");
        let listener = UnixListener::bind(&socket).unwrap();
        std::thread::spawn(move || {
            converse(listener.accept().unwrap().0, |path, request| {
                ensure!(path == "/test/Echo", "no\nsuch method");
                Ok(request.to_vec())
            })
        });
        let endpoint = Endpoint::try_from(format!("unix://{}", socket.display())).unwrap();
        let mut client = tonic::client::Grpc::new(endpoint.connect().await.unwrap());
        let mut call = async |path: &str, text: &str| {
            client.ready().await.unwrap();
            let (request, codec) = (tonic::Request::new(text.to_owned()), tonic_prost::ProstCodec::default());
            client.unary::<String, String, _>(request, path.parse().unwrap(), codec).await
        };
        // Together they are more than a connection's first window.
        let long = "x".repeat(1000);
        for _ in 0..70 {
            assert_eq!(call("/test/Echo", &long).await.unwrap().into_inner(), long);
        }
        assert_eq!(call("/test/Other", "").await.unwrap_err().message(), "no such method");
    }
}
