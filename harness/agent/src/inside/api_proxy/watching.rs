//! A watch's events, on their way through the faults.

use std::collections::BTreeMap;

use anyhow::Result;
use bytes::{Bytes, BytesMut};
use futures::Stream;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::{Frame, Incoming};
use tokio::sync::mpsc;
use unkind_core::history::SeenCall;
use unkind_core::vocabulary::{ApiCall, Client};

use super::encoding::Encoding;
use super::ledger::{self, Changes, Entry};
use crate::protocol::api_proxy::Effect;

/// Beyond this a stalled watch is no longer read, and the server will end it as it ends any slow one.
const MOST_HELD: usize = 64 << 20;

type Sent = Result<Frame<Bytes>>;

pub struct Watch {
    pub clients: Vec<Client>,
    pub call: ApiCall,
    pub encoding: Encoding,
    pub changes: Changes,
}

impl Watch {
    pub fn relay(self, events: Incoming) -> StreamBody<impl Stream<Item = Sent> + Send + use<>> {
        let (sender, mut receiver) = mpsc::channel(1);
        tokio::spawn(async move {
            if let Err(error) = self.pass_on(events, &sender).await {
                sender.send(Err(error)).await.ok();
            }
        });
        StreamBody::new(futures::stream::poll_fn(move |context| receiver.poll_recv(context)))
    }

    /// What silences it now. `met` has each fault that it has met, with the effect if it was hit.
    fn silences(&self, met: &mut BTreeMap<u16, Option<Effect>>) -> Result<Vec<Effect>> {
        let ids = ledger::ids();
        for fault in
            Vec::from_iter(ids.iter().filter(|id| !met.contains_key(id)).filter_map(|id| ledger::fault(*id)))
        {
            let is_hit = fault.effect.silences() && fault.hits(&self.clients, &self.call)?;
            if is_hit {
                let hits = vec![fault.effect.to_string()];
                drop(Entry::new(
                    &self.clients,
                    SeenCall { call: self.call.clone(), status: Some(200), hits, is_old: true },
                ));
            }
            met.insert(fault.id, is_hit.then_some(fault.effect));
        }
        Ok(ids.iter().filter_map(|id| *met.get(id)?).collect())
    }

    /// Only whole events pass, so that one of our own can follow. The watch's end is held like any event.
    async fn pass_on(mut self, mut events: Incoming, client: &mpsc::Sender<Sent>) -> Result<()> {
        let (mut unsent, mut met, mut end, mut has_gap) = (BytesMut::new(), BTreeMap::new(), None, false);
        loop {
            let silences = self.silences(&mut met)?;
            has_gap |= silences.contains(&Effect::SkipEvents);
            if has_gap {
                unsent.clear();
            }
            if silences.is_empty() {
                let due = match has_gap {
                    true => self.encoding.too_old().into(),
                    false => unsent.split_to(self.encoding.whole_events(&unsent)).freeze(),
                };
                if (!due.is_empty() && client.send(Ok(Frame::data(due))).await.is_err()) || has_gap {
                    return Ok(());
                }
                if let Some(end) = end {
                    return end;
                }
            }
            tokio::select! {
                frame = events.frame(), if end.is_none() && unsent.len() < MOST_HELD => match frame {
                    Some(Ok(frame)) => unsent.extend_from_slice(&frame.into_data().unwrap_or_default()),
                    Some(Err(error)) => end = Some(Err(error.into())),
                    None => end = Some(Ok(())),
                },
                changed = self.changes.changed() => changed?,
                () = client.closed() => return Ok(()),
            }
        }
    }
}
