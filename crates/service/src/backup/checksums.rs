//! The SHA-256 of each file of a backup, as `sha256sum` lists them.

use super::{BackupError, Result};
use sha2::{Digest, Sha256};
use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, BufRead, BufReader};
use std::path::Path;

const FILE: &str = "SHA256SUMS";

/// Of all that is in the folder.
pub fn write(folder: &Path) -> Result<()> {
    let mut lines = Vec::new();
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        lines.push(format!("{}  {}\n", checksum(&entry.path())?, entry.file_name().display()));
    }
    Ok(fs::write(folder.join(FILE), lines.concat())?)
}

pub fn are_in(folder: &Path) -> bool {
    folder.join(FILE).exists()
}

/// Answers the names of the files that it checked.
pub fn check(folder: &Path) -> Result<HashSet<String>> {
    let unreadable = |name: &str, error| BackupError::Damaged(format!("{}: {error}", api::excerpt(name)));
    let listing = fs::read_to_string(folder.join(FILE)).map_err(|error| unreadable(FILE, error))?;
    let check_line = |line: &str| {
        let (expected, name) = line.split_once("  ").ok_or_else(|| BackupError::Damaged(FILE.into()))?;
        match checksum(&folder.join(name)).map_err(|error| unreadable(name, error))? == expected {
            true => Ok(name.to_owned()),
            false => Err(BackupError::Damaged(format!("{name}, which doesn't match its line in {FILE}"))),
        }
    };
    listing.lines().map(check_line).collect()
}

fn checksum(file: &Path) -> io::Result<String> {
    let mut file = BufReader::with_capacity(1 << 20, File::open(file)?);
    let mut hash = Sha256::new();
    while let bytes @ [_, ..] = file.fill_buf()? {
        hash.update(bytes);
        let length = bytes.len();
        file.consume(length);
    }
    Ok(hex::encode(hash.finalize()))
}
