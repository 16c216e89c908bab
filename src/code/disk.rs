//! The files of one root module and of its repository. It notes each that is read, so that a change to any can be seen.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use quick_cache::Weighter;
use quick_cache::sync::Cache;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use super::{Outline, Rewritten};
use crate::evaluate::{Files, Unread, tidy, way};
use crate::terraform::{CodeFile, Syntax, parse_code};

const LARGEST_FILE: u64 = 16 << 20;
const MOST_NAMES: usize = 100_000;
/// Of the text of the files that are kept parsed, which takes about ten times that.
const TEXT_KEPT: u64 = 4 << 20;
const DIGESTS_KEPT: usize = 20_000;
const OUTLINES_KEPT: usize = 10_000;

type Hash = [u8; 32];

/// Many states share modules, and few files change. It goes by a file's content, as git-sync gives each commit new paths.
pub struct CodeCache {
    parsed: Cache<(Hash, Syntax), Arc<CodeFile>, ByLength>,
    digests: Cache<(PathBuf, Option<SystemTime>, u64), Hash>,
    pub(super) outlines: Cache<PathBuf, Arc<Outline>>,
    /// The text that each of these files is taken to have. No link is in their paths.
    edits: BTreeMap<PathBuf, String>,
}

#[derive(Clone)]
struct ByLength;

/// The files and folders that a root module was read from, each by its path from there.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Seen(Vec<PathBuf>);

pub struct Disk<'a> {
    cache: &'a CodeCache,
    root: PathBuf,
    repository: PathBuf,
    /// Where there is no repository, these are all that `file()` may read in.
    modules: RefCell<Vec<PathBuf>>,
    seen: RefCell<BTreeMap<PathBuf, Option<Hash>>>,
}

impl Weighter<(Hash, Syntax), Arc<CodeFile>> for ByLength {
    fn weight(&self, _: &(Hash, Syntax), file: &Arc<CodeFile>) -> u64 {
        file.text.len() as u64 + 100
    }
}

impl Default for CodeCache {
    fn default() -> Self {
        Self {
            parsed: Cache::with_weighter(1000, TEXT_KEPT, ByLength),
            digests: Cache::new(DIGESTS_KEPT),
            outlines: Cache::new(OUTLINES_KEPT),
            edits: BTreeMap::new(),
        }
    }
}

impl Seen {
    /// Whether the root module in this folder was read from that file, which has no link in its path.
    pub fn has(&self, root: &Path, file: &Path) -> bool {
        self.0.iter().any(|own| root.join(own).canonicalize().is_ok_and(|own| own == file))
    }
}

impl CodeCache {
    /// For code as it would be.
    pub fn with_edits(files: &[Rewritten]) -> Self {
        Self { edits: files.iter().map(|file| (file.path.clone(), file.after.clone())).collect(), ..Self::default() }
    }

    fn bytes(&self, path: &Path) -> Result<Vec<u8>, Unread> {
        let real = (!self.edits.is_empty()).then(|| path.canonicalize().ok()).flatten();
        real.and_then(|real| self.edits.get(&real)).map_or_else(|| read(path), |text| Ok(text.clone().into_bytes()))
    }

    /// The same as `Disk::digest` gave, unless something that was read has changed.
    pub fn digest(&self, root: &Path, seen: &Seen) -> String {
        digest(seen.0.iter().map(|path| (path, self.hash(&root.join(path)))))
    }

    /// Of a file's content, or of a folder's names. None for what cannot be read.
    fn hash(&self, path: &Path) -> Option<Hash> {
        let metadata = path.metadata().ok()?;
        if metadata.is_dir() {
            return names_in(path).ok().map(|names| hash_of_names(&names));
        }
        let key = (path.to_owned(), metadata.modified().ok(), metadata.len());
        self.digests.get_or_insert_with(&key, || read(path).map(|bytes| Sha256::digest(bytes).into())).ok()
    }
}

fn digest<'a>(each: impl Iterator<Item = (&'a PathBuf, Option<Hash>)>) -> String {
    let mut all = Sha256::new();
    for (path, hash) in each {
        all.update(path.as_os_str().as_encoded_bytes());
        all.update(hash.unwrap_or_default());
    }
    hex::encode(&all.finalize()[..16])
}

pub fn read(path: &Path) -> Result<Vec<u8>, Unread> {
    let failed = |error: std::io::Error| {
        if error.kind() == ErrorKind::NotFound { Unread::Absent } else { Unread::Other(error.to_string()) }
    };
    match path.metadata().map_err(failed)? {
        // A pipe would never end.
        metadata if !metadata.is_file() => Err(Unread::Other("it is no plain file".into())),
        metadata if metadata.len() > LARGEST_FILE => {
            Err(Unread::Other(format!("it is larger than the limit of {} MB", LARGEST_FILE >> 20)))
        }
        _ => std::fs::read(path).map_err(failed),
    }
}

/// Sorted.
pub fn names_in(folder: &Path) -> std::io::Result<Vec<String>> {
    let names = std::fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<std::io::Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// What Terraform itself writes beside the code is no change to it.
fn hash_of_names(names: &[String]) -> Hash {
    let own = names.iter().filter(|name| !name.contains(".tfstate") && !name.starts_with('.'));
    own.fold(Sha256::new(), |all, name| all.chain_update(name).chain_update("/")).finalize().into()
}

impl<'a> Disk<'a> {
    /// `within` is the folder that takes the place of a repository, if the root is in none.
    pub fn new(cache: &'a CodeCache, root: &Path, within: Option<&Path>) -> Result<Self, String> {
        let root = root.canonicalize().map_err(|why| format!("{}: {why}", root.display()))?;
        let repository = root.ancestors().find(|folder| folder.join(".git").exists()).map(Path::to_owned);
        let repository = repository.or_else(|| within?.canonicalize().ok()).unwrap_or(root.clone());
        Ok(Self { cache, root, repository, modules: RefCell::default(), seen: RefCell::default() })
    }

    pub fn seen(&self) -> Seen {
        Seen(self.seen.borrow().keys().cloned().collect())
    }

    pub fn digest(&self) -> String {
        digest(self.seen.borrow().iter().map(|(path, hash)| (path, *hash)))
    }

    fn note(&self, path: &Path, hash: Option<Hash>) {
        let path = if path.is_absolute() { way(&self.root, &tidy(path)) } else { tidy(path) };
        self.seen.borrow_mut().entry(path).or_insert(hash);
    }

    pub fn names(&self, folder: &Path) -> std::io::Result<Vec<String>> {
        let names = names_in(&self.root.join(folder));
        self.note(folder, names.as_deref().ok().map(hash_of_names));
        names
    }

    /// Gives the folder with no link in it.
    pub fn add_module(&self, folder: &Path) -> std::io::Result<PathBuf> {
        let real = self.root.join(folder).canonicalize().inspect_err(|_| self.note(folder, None))?;
        if !real.starts_with(&self.repository) && !self.repository.join(".git").exists() {
            self.modules.borrow_mut().push(real.clone());
        }
        Ok(real)
    }

    /// Of a file that flapwatch itself looks for, wherever it is.
    pub fn read(&self, path: &Path) -> Result<(Vec<u8>, Hash), Unread> {
        let read = self.cache.bytes(&self.root.join(path)).map(|bytes| {
            let hash = Sha256::digest(&bytes).into();
            (bytes, hash)
        });
        self.note(path, read.as_ref().map(|(_, hash)| *hash).ok().or_else(|| self.cache.hash(&self.root.join(path))));
        read
    }

    /// The same, for a file of code or of variables.
    pub fn parsed(&self, path: &Path) -> Result<Arc<CodeFile>, String> {
        let (bytes, hash) = self.read(path).map_err(|unread| unread.to_string())?;
        let syntax = Syntax::of(&path.to_string_lossy());
        self.cache.parsed.get_or_insert_with(&(hash, syntax), || parse_code(&bytes, syntax).map(Arc::new))
    }

    /// Git's own folder can hold a token.
    pub fn check_inside(&self, path: &Path) -> Result<(), Unread> {
        let whole = self.root.join(path);
        let real = whole.ancestors().find_map(|own| own.canonicalize().ok()).unwrap_or_default();
        let is_inside =
            |folder: &PathBuf| real.strip_prefix(folder).is_ok_and(|rest| rest.iter().all(|part| part != ".git"));
        match !path.starts_with("~") && self.modules.borrow().iter().chain([&self.repository]).any(is_inside) {
            true => Ok(()),
            false => Err(Unread::Other("a file that it reads lies outside the repository".into())),
        }
    }
}

impl Files for Disk<'_> {
    fn root(&self) -> &Path {
        &self.root
    }

    fn repository(&self) -> &Path {
        &self.repository
    }

    fn exists(&self, path: &Path) -> bool {
        let hash = self.cache.hash(&self.root.join(path));
        self.note(path, hash);
        hash.is_some()
    }

    fn bytes(&self, path: &Path) -> Result<Vec<u8>, Unread> {
        self.check_inside(path)?;
        self.read(path).map(|(bytes, _)| bytes).map_err(|unread| match unread {
            Unread::Other(why) => Unread::Other(format!("a file cannot be read: {why}")),
            Unread::Absent => Unread::Absent,
        })
    }

    fn names_below(&self, folder: &Path, depth: usize) -> Result<Vec<String>, Unread> {
        self.check_inside(folder)?;
        let (start, mut names) = (self.root.join(folder), Vec::new());
        if !self.exists(folder) {
            return Ok(names);
        }
        let entries = walkdir::WalkDir::new(&start).min_depth(1).max_depth(depth).into_iter();
        for (count, entry) in entries.filter_entry(|entry| entry.file_name() != ".git").enumerate() {
            let entry = entry.map_err(|_| Unread::Other("a folder that it lists cannot be read".into()))?;
            let name = entry.path().strip_prefix(&start).unwrap_or(entry.path());
            if count >= MOST_NAMES {
                return Err(Unread::Other("a folder that it lists has over the limit of 100,000 files".into()));
            } else if entry.path().is_file() {
                names.push(name.to_string_lossy().into_owned());
            } else if entry.depth() < depth && entry.path_is_symlink() && entry.path().is_dir() {
                return Err(Unread::Other("a folder that it lists has a link to another".into()));
            } else if entry.depth() < depth {
                self.exists(&folder.join(name));
            }
        }
        Ok(names)
    }

    fn code(&self, path: &Path) -> Result<Arc<CodeFile>, String> {
        // With no repository to go by, a unit's parents lie outside of all that is known.
        if self.repository.join(".git").exists() {
            self.check_inside(path).map_err(|unread| unread.to_string())?;
        }
        self.parsed(path)
    }
}
