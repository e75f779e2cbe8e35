//! Finding YAML files in a user's folders.

use std::path::{Path, PathBuf};

/// Whether a chart begins between `folder` and this file in it.
pub fn is_in_chart(file: &Path, folder: &Path) -> bool {
    file.ancestors()
        .take_while(|parent| parent.starts_with(folder))
        .any(|parent| parent.join("Chart.yaml").exists())
}

/// The YAML files under a folder, in order. Links to folders are not followed.
pub fn yaml_files(folder: &Path, extensions: &[&str]) -> std::io::Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for entry in std::fs::read_dir(folder)? {
        let entry = entry?;
        let path = entry.path();
        let extension = path.extension().unwrap_or_default();
        if entry.file_name().as_encoded_bytes().starts_with(b".") {
            continue;
        } else if entry.file_type()?.is_dir() {
            files.extend(yaml_files(&path, extensions)?);
        } else if extensions.iter().any(|wanted| extension.eq_ignore_ascii_case(wanted)) {
            files.push(path);
        }
    }
    files.sort();
    Ok(files)
}
