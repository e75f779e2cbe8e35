//! Reading and writing a store, and noting each operation for the judge. Both of its times are taken on our
//! clock, outside the call, so they enclose its effect wherever the store runs.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use anyhow::Result;
use async_trait::async_trait;
use unkind_agent::clock::Monotonic;
use unkind_core::history::{Access, Ending, Found, Key, Operation};
use unkind_core::moment::Moment;

const MOST_CHARACTERS: usize = 80;

/// An error means that the outcome is unknown, unless it is `NoEffect`.
#[async_trait]
pub trait Store: Send + Sync {
    async fn write(&self, key: &str, value: &str) -> Result<()>;
    /// Empty if the key has no value.
    async fn read(&self, key: &str) -> Result<String>;
}

/// The call certainly changed nothing.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NoEffect(pub String);

pub struct Journal {
    store: Arc<dyn Store>,
    /// Of every key's name.
    prefix: String,
    pages: Mutex<Pages>,
}

#[derive(Default)]
struct Pages {
    /// The key of each value that has been sent.
    sent: HashMap<u64, Key>,
    /// The keys that were written once, and acknowledged.
    acknowledged: Vec<Key>,
    /// What no sample has carried yet, each with its end.
    ended: VecDeque<(Moment, Operation)>,
}

/// An operation under way. It is noted when this is dropped, and so also if its caller gives up.
struct Entry<'a> {
    journal: &'a Journal,
    start: Moment,
    key: Key,
    access: Access,
    ending: Ending,
}

impl Entry<'_> {
    fn close<T>(mut self, result: Result<T>) -> Result<T> {
        self.ending = match &result {
            Ok(_) => Ending::Done,
            Err(error) if error.is::<NoEffect>() => Ending::Failed,
            Err(_) => Ending::Unknown,
        };
        result
    }
}

impl Drop for Entry<'_> {
    fn drop(&mut self) {
        // The time is read under the lock, which keeps the operations in the order of their ends.
        let mut pages = self.journal.pages();
        let (end, Self { key, access, ending, start, .. }) = (Moment::now(), &*self);
        let operation = Operation {
            key: *key,
            access: access.clone(),
            ending: *ending,
            ago: Default::default(),
            took: end - *start,
        };
        pages.ended.push_back((end, operation));
    }
}

impl Journal {
    pub fn new(store: Arc<dyn Store>, prefix: String) -> Arc<Self> {
        Arc::new(Self { store, prefix, pages: Mutex::default() })
    }

    fn pages(&self) -> MutexGuard<'_, Pages> {
        self.pages.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn open(&self, key: Key, access: Access) -> (String, Entry<'_>) {
        let entry = Entry { journal: self, start: Moment::now(), key, access, ending: Ending::Unknown };
        (format!("{}{key}", self.prefix), entry)
    }

    /// Writes a new value, to the key that `choose` gives for it.
    pub async fn write(&self, choose: impl FnOnce(u64) -> Key) -> Result<()> {
        let (value, key) = {
            let mut pages = self.pages();
            let value = pages.sent.len() as u64 + 1;
            (value, *pages.sent.entry(value).or_insert(choose(value)))
        };
        let (name, entry) = self.open(key, Access::Write(value));
        entry.close(self.store.write(&name, &value.to_string()).await)?;
        self.pages().acknowledged.extend(matches!(key, Key::Once(_)).then_some(key));
        Ok(())
    }

    pub async fn read(&self, key: Key) -> Result<Found> {
        let (name, mut entry) = self.open(key, Access::Read(Found::Nothing));
        let found = self.store.read(&name).await.map(|text| self.recognise(key, text.trim()));
        entry.access = Access::Read(found.as_ref().map_or(Found::Nothing, Found::clone));
        entry.close(found)
    }

    fn recognise(&self, key: Key, text: &str) -> Found {
        match text.parse().ok().filter(|value| self.pages().sent.get(value) == Some(&key)) {
            Some(value) => Found::Value(value),
            None if text.is_empty() => Found::Nothing,
            None => Found::Strange(text.chars().take(MOST_CHARACTERS).collect()),
        }
    }

    /// The keys that were written once and acknowledged, oldest first.
    pub fn acknowledged(&self) -> Vec<Key> {
        self.pages().acknowledged.clone()
    }

    /// Hands over what had ended by a sample's moment.
    pub fn take_until(&self, at: Moment) -> Vec<Operation> {
        let mut pages = self.pages();
        let due = pages.ended.partition_point(|(end, _)| *end <= at);
        pages.ended.drain(..due).map(|(end, operation)| Operation { ago: at - end, ..operation }).collect()
    }
}

#[cfg(test)]
mod tests {
    use futures::FutureExt;

    use super::*;

    /// A model of a store, whose answers go by the key alone.
    struct Moody;

    #[async_trait]
    impl Store for Moody {
        async fn write(&self, key: &str, _: &str) -> Result<()> {
            match key {
                "shared-1" => Err(NoEffect("no pod".into()).into()),
                "shared-2" => anyhow::bail!("status 1"),
                "shared-3" => std::future::pending().await,
                _ => Ok(()),
            }
        }

        async fn read(&self, _: &str) -> Result<String> {
            Ok("1\n".into())
        }
    }

    #[test]
    fn each_write_is_noted_with_its_ending_even_if_it_is_given_up() {
        let journal = Journal::new(Arc::new(Moody), String::new());
        let before = Moment::now().counted_from(Moment(1));
        for number in 0..4 {
            journal.write(|_| Key::Shared(number)).now_or_never();
        }
        assert_eq!(journal.take_until(before), []);
        let endings: Vec<_> = journal.take_until(Moment::now()).iter().map(|noted| noted.ending).collect();
        assert_eq!(endings, [Ending::Done, Ending::Failed, Ending::Unknown, Ending::Unknown]);
    }

    #[tokio::test]
    async fn the_value_of_another_key_is_strange() {
        let journal = Journal::new(Arc::new(Moody), String::new());
        journal.write(Key::Once).await.unwrap();
        assert_eq!(journal.acknowledged(), [Key::Once(1)]);
        assert_eq!(journal.read(Key::Once(1)).await.unwrap(), Found::Value(1));
        assert_eq!(journal.read(Key::Shared(0)).await.unwrap(), Found::Strange("1".into()));
    }
}
