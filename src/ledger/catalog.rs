//! Finding conversations without reading them whole.

use std::io::{BufRead, BufReader, Read};
use std::path::{Path, PathBuf};

use jiff::Timestamp;

use super::{Body, LedgerError, reader};
use crate::config::Config;
use crate::protocol::SessionId;
use crate::text::one_line;
use crate::workspace::{open_regular, read_user_text};

/// How much of a ledger is searched for its first prompt.
const TITLE_SEARCH_BYTES: u64 = 256 * 1024;

/// A stored conversation, as its file's name and metadata describe it.
#[derive(Clone, Debug)]
pub struct Listing {
    pub id: SessionId,
    pub path: PathBuf,
    pub updated: Timestamp,
    pub bytes: u64,
}

impl Listing {
    /// The folder that the conversation was started in. It reads the header, and is empty if that is damaged.
    pub fn workspace(&self) -> Result<String, LedgerError> {
        Ok(reader::header(&self.path)?.workspace)
    }

    /// The time of the last change, to the minute, in the system's time zone.
    pub fn updated_locally(&self) -> String {
        self.updated.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%Y-%m-%d %H:%M").to_string()
    }

    /// The title that the user gave it, or else the start of the first prompt.
    pub fn title(&self) -> String {
        if let Ok(Some(title)) = read_user_text(&title_file(&self.path), TITLE_SEARCH_BYTES) {
            return one_line(&title, 80);
        }
        let first_prompt = open_regular(&self.path).ok().and_then(|file| {
            let mut lines = BufReader::new(file.take(TITLE_SEARCH_BYTES)).split(b'\n').map_while(Result::ok);
            lines.find_map(|line| match reader::parse(&line)?.body {
                Body::TurnStarted { prompt, .. } => Some(prompt),
                _ => None,
            })
        });
        one_line(first_prompt.as_deref().unwrap_or("(untitled)"), 80)
    }
}

/// The folder that holds this workspace's ledgers.
pub fn folder(config: &Config) -> PathBuf {
    config.data_folder("sessions")
}

/// The file that holds a ledger's title. It is beside the ledger, so that a list need not read each ledger to its end.
pub fn title_file(ledger: &Path) -> PathBuf {
    ledger.with_extension("title")
}

/// A conversation's id, which is the name of its ledger's file without the extension.
pub fn id_of(path: &Path) -> SessionId {
    path.file_stem().unwrap_or_default().to_string_lossy().into_owned().into()
}

/// This workspace's conversations, the latest first.
pub fn list(config: &Config) -> Vec<Listing> {
    latest_first(listings_in(&folder(config)))
}

/// The conversations of all workspaces, the latest first.
pub fn list_everywhere(config: &Config) -> Vec<Listing> {
    latest_first(all_listings(config))
}

/// The conversation with this id, or with the only id that starts so, in any workspace.
pub fn find(config: &Config, id: &str) -> Result<Listing, LedgerError> {
    let id = id.trim();
    let mut matches: Vec<_> =
        all_listings(config).filter(|listing| !id.is_empty() && listing.id.starts_with(id)).collect();
    if matches.iter().any(|listing| listing.id.as_str() == id) {
        matches.retain(|listing| listing.id.as_str() == id);
        matches.truncate(1);
    }
    match (matches.pop(), matches.is_empty()) {
        (Some(listing), true) => Ok(listing),
        (Some(_), false) => Err(LedgerError::Ambiguous(id.into())),
        (None, _) => Err(LedgerError::NotFound(id.into())),
    }
}

fn latest_first(listings: impl Iterator<Item = Listing>) -> Vec<Listing> {
    let mut listings: Vec<_> = listings.collect();
    listings.sort_by(|a, b| (b.updated, &b.id).cmp(&(a.updated, &a.id)));
    listings
}

fn all_listings(config: &Config) -> impl Iterator<Item = Listing> + use<> {
    let folders = config.home.join("sessions").read_dir().into_iter().flatten().flatten();
    folders.flat_map(|folder| listings_in(&folder.path()))
}

fn listings_in(folder: &Path) -> impl Iterator<Item = Listing> + use<> {
    folder.read_dir().into_iter().flatten().flatten().filter_map(|file| {
        let path = Some(file.path()).filter(|path| path.extension().is_some_and(|ending| ending == "jsonl"))?;
        let metadata = file.metadata().ok()?;
        let updated = metadata.modified().ok()?.try_into().ok()?;
        Some(Listing { id: id_of(&path), path, updated, bytes: metadata.len() })
    })
}
