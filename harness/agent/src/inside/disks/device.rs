//! One opening of a disk: a FUSE file system whose root is a single file.

use std::os::fd::OwnedFd;
use std::os::unix::fs::FileExt;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant, UNIX_EPOCH};

use fuser::{
    Config, Errno, FileAttr, FileHandle, FileType, Filesystem, FopenFlags, INodeNo, InitFlags, KernelConfig,
    LockOwner, OpenFlags, ReplyAttr, ReplyData, ReplyEmpty, ReplyOpen, ReplyWrite, Request, Session,
    SessionACL, WriteFlags,
};

use super::gate::{Fate, Lease};
use super::store::Disk;

struct Device {
    disk: Arc<Disk>,
    lease: Lease,
    ended: OnceLock<Instant>,
    /// Where the last read stopped.
    head: AtomicU64,
}

/// Returns once the machine has unmounted the disk, or has gone.
pub fn serve(disk: Arc<Disk>, lease: Lease, connection: OwnedFd) -> std::io::Result<()> {
    let device = Device { disk, lease, ended: OnceLock::new(), head: AtomicU64::new(0) };
    Session::from_fd(device, connection, SessionACL::All, Config::default())?.run()
}

impl Device {
    fn admit(&self, seeks: bool, work: impl FnOnce() -> std::io::Result<()>) -> Result<(), Errno> {
        let asked = Instant::now();
        loop {
            // Held during the work, so that no write lands after a cut.
            let gate = self.disk.gate();
            let ended = (!gate.honours(self.lease)).then(|| self.ended.get_or_init(Instant::now).elapsed());
            match gate.fate(ended, seeks, asked.elapsed()) {
                Fate::Pass => return work().map_err(|_| Errno::EIO),
                Fate::Refuse => return Err(Errno::EIO),
                Fate::Wait => drop(gate),
            }
            std::thread::sleep(Duration::from_millis(2));
        }
    }
}

impl Filesystem for Device {
    fn init(&mut self, _: &Request, config: &mut KernelConfig) -> std::io::Result<()> {
        // The pieces of one large read would come in any order, and pass for seeks.
        config.remove_capabilities(InitFlags::FUSE_ASYNC_DIO);
        Ok(())
    }

    fn getattr(&self, _: &Request, ino: INodeNo, _: Option<FileHandle>, reply: ReplyAttr) {
        let attributes = FileAttr {
            ino,
            size: self.disk.bytes,
            blocks: self.disk.bytes / 512,
            atime: UNIX_EPOCH,
            mtime: UNIX_EPOCH,
            ctime: UNIX_EPOCH,
            crtime: UNIX_EPOCH,
            kind: FileType::RegularFile,
            perm: 0o600,
            nlink: 1,
            uid: 0,
            gid: 0,
            rdev: 0,
            blksize: 4096,
            flags: 0,
        };
        // For good, so that listing the host's loop devices never waits for a stalled disk.
        reply.attr(&Duration::from_secs(u32::MAX.into()), &attributes);
    }

    fn open(&self, _: &Request, _: INodeNo, _: OpenFlags, _: bool, reply: ReplyOpen) {
        // A cache between ext4 and us would outlast a power cut.
        reply.opened(FileHandle(0), FopenFlags::FOPEN_DIRECT_IO);
    }

    fn read(
        &self,
        _: &Request,
        _: INodeNo,
        _: FileHandle,
        offset: u64,
        size: u32,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyData,
    ) {
        let size = u64::from(size).min(self.disk.bytes.saturating_sub(offset));
        let seeks = self.head.swap(offset + size, Ordering::Relaxed) != offset;
        let mut bytes = vec![0; size as usize];
        match self.admit(seeks, || self.disk.file.read_exact_at(&mut bytes, offset)) {
            Ok(()) => reply.data(&bytes),
            Err(error) => reply.error(error),
        }
    }

    fn write(
        &self,
        _: &Request,
        _: INodeNo,
        _: FileHandle,
        offset: u64,
        data: &[u8],
        _: WriteFlags,
        _: OpenFlags,
        _: Option<LockOwner>,
        reply: ReplyWrite,
    ) {
        match self.admit(false, || self.disk.file.write_all_at(data, offset)) {
            Ok(()) => reply.written(data.len() as u32),
            Err(error) => reply.error(error),
        }
    }

    /// The engine's own machine keeps its power, so what has been written is safe already.
    fn fsync(&self, _: &Request, _: INodeNo, _: FileHandle, _: bool, reply: ReplyEmpty) {
        match self.admit(true, || Ok(())) {
            Ok(()) => reply.ok(),
            Err(error) => reply.error(error),
        }
    }
}
