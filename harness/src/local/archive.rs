//! Packing and unpacking tar archives, off the runtime's threads.

use std::fs::File;
use std::io::{BufReader, BufWriter, Read, Write};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::read::GzDecoder;
use tar::{Archive, Builder, EntryType, Header, HeaderMode};
use tokio::task::spawn_blocking;

pub async fn unpack(archive: &Path, into: &Path) -> Result<()> {
    unpack_from(BufReader::new(File::open(archive)?), into).await
}

pub async fn unpack_gzip(archive: &Path, into: &Path) -> Result<()> {
    unpack_from(GzDecoder::new(File::open(archive)?), into).await
}

/// A link to a folder that is already there stays, and is followed: Debian's `/bin` is one.
async fn unpack_from(archive: impl Read + Send + 'static, into: &Path) -> Result<()> {
    let folder = into.to_owned();
    let unpacking = spawn_blocking(move || {
        let mut archive = Archive::new(archive);
        archive.set_preserve_permissions(true);
        for entry in archive.entries()? {
            let mut entry = entry?;
            if !(entry.header().entry_type().is_dir()
                && folder.join(entry.path()?.components().as_path()).is_symlink())
            {
                entry.unpack_in(&folder)?;
            }
        }
        std::io::Result::Ok(())
    });
    unpacking.await?.with_context(|| format!("unpacking an archive into {}", into.display()))
}

/// All in it belongs to root, whoever packs it.
pub async fn pack(folder: &Path, archive: &Path) -> Result<()> {
    let (root, mut builder) = (folder.to_owned(), Builder::new(BufWriter::new(File::create(archive)?)));
    let packing = spawn_blocking(move || {
        append_all(&mut builder, &root, Path::new(""))?;
        builder.into_inner()?.flush()
    });
    packing.await?.with_context(|| format!("packing {}", folder.display()))
}

fn append_all(builder: &mut Builder<impl Write>, root: &Path, folder: &Path) -> std::io::Result<()> {
    for entry in std::fs::read_dir(root.join(folder))? {
        let entry = entry?;
        let (name, mut header) = (folder.join(entry.file_name()), Header::new_gnu());
        header.set_metadata_in_mode(&entry.metadata()?, HeaderMode::Complete);
        header.set_mode(header.mode()? & 0o7777);
        header.set_uid(0);
        header.set_gid(0);
        match header.entry_type() {
            EntryType::Symlink => {
                builder.append_link(&mut header, name, std::fs::read_link(entry.path())?)?
            }
            EntryType::Directory => {
                builder.append_data(&mut header, &name, std::io::empty())?;
                append_all(builder, root, &name)?;
            }
            _ => builder.append_data(&mut header, name, File::open(entry.path())?)?,
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use std::fs;
    use std::os::unix::fs::{PermissionsExt, symlink};

    use super::*;

    #[tokio::test]
    async fn a_package_lands_behind_a_linked_folder_with_its_modes_and_links() {
        let work = tempfile::tempdir().unwrap();
        let [package, root, archive] = ["package", "root", "a.tar"].map(|name| work.path().join(name));
        fs::create_dir_all(package.join("bin")).unwrap();
        fs::write(package.join("bin/mount"), "program").unwrap();
        fs::set_permissions(package.join("bin/mount"), fs::Permissions::from_mode(0o4755)).unwrap();
        symlink("/nowhere", package.join("bin/link")).unwrap();
        fs::create_dir_all(root.join("usr/bin")).unwrap();
        symlink("usr/bin", root.join("bin")).unwrap();

        pack(&package, &archive).await.unwrap();
        unpack(&archive, &root).await.unwrap();

        assert!(root.join("bin").is_symlink());
        assert_eq!(fs::metadata(root.join("usr/bin/mount")).unwrap().permissions().mode() & 0o7777, 0o4755);
        assert_eq!(fs::read_link(root.join("usr/bin/link")).unwrap(), Path::new("/nowhere"));
    }
}
