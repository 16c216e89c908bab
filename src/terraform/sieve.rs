//! Cuts a state down while it arrives, so that a large one is never in memory whole.
//!
//! What comes out is a state that parses to the same claims, with each fault on the same line. It lacks the resources
//! that say nothing about grants. Whatever is not laid out as Terraform writes state format 4 passes through unchanged.

use std::collections::BTreeSet;

use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::fields::Fields;
use super::instance::NO_DEFAULTS;
use super::unfollowed;
use crate::model::{Attributes, Clouds, Clue, Unfollowed, Whereabouts, digest};

/// How many brackets are open inside each of these.
const IN_RESOURCES: usize = 2;
const IN_BLOCK: usize = 3;
const IN_INSTANCES: usize = 4;
const IN_INSTANCE: usize = 5;

/// A clue that no earlier instance gave, and the provider configuration that it is about.
type NewClue = (String, Clue);

#[derive(Default)]
pub struct Sieve {
    clouds: Clouds,
    kept: Vec<u8>,
    depth: usize,
    in_string: bool,
    is_escaped: bool,
    in_resources: bool,
    /// Whether a block of this list has been kept, so that a comma belongs before the next.
    has_kept_a_block: bool,
    /// Places in `kept`: just after the last block that stays, and where this block and this instance start.
    after_last_block: usize,
    block_start: usize,
    instance_start: Option<usize>,
    /// A block has one list of instances, so its start is parsed once.
    has_seen_instances: bool,
    /// The block in hand, once it is known to grant nothing.
    other: Option<Block>,
    /// Whether all of that block's instances so far could be cut down.
    is_block_plain: bool,
    /// What the instances that were kept show of where each provider works.
    clues: BTreeSet<(String, Clue)>,
}

#[derive(Deserialize)]
struct Block {
    module: Option<String>,
    #[serde(default)]
    mode: String,
    r#type: String,
    #[serde(default)]
    provider: String,
    #[serde(rename = "instances")]
    _instances: Vec<IgnoredAny>,
}

#[derive(Serialize, Deserialize)]
struct Object<'a, A> {
    #[serde(borrow)]
    index_key: Option<&'a RawValue>,
    deposed: Option<&'a RawValue>,
    attributes: Option<A>,
    #[serde(skip_serializing)]
    identity: Option<&'a RawValue>,
    #[serde(skip_serializing)]
    provider: Option<String>,
}

/// In place of an instance's attributes: what is the same for two instances that hold one object.
#[derive(Serialize)]
struct Identity {
    id: String,
}

impl Sieve {
    pub fn new(clouds: Clouds) -> Self {
        Self { clouds, ..Self::default() }
    }

    pub fn push(&mut self, chunk: &[u8]) {
        let (mut next, mut copied) = (0, 0);
        while let Some(at) = self.next_mark(chunk, next) {
            next = at + 1;
            let mark = chunk[at];
            self.depth += usize::from(matches!(mark, b'{' | b'['));
            if self.depth <= IN_INSTANCE && (mark != b',' || self.depth == IN_RESOURCES) {
                self.kept.extend_from_slice(&chunk[copied..at]);
                if let Some(length) = self.take_whole_instance(&chunk[at..]) {
                    (next, copied, self.depth) = (at + length, at + length, IN_INSTANCES);
                    continue;
                }
                self.kept.push(mark);
                copied = next;
                self.act_on(mark);
            }
            self.depth = self.depth.saturating_sub(usize::from(matches!(mark, b'}' | b']')));
        }
        self.kept.extend_from_slice(&chunk[copied..]);
    }

    pub fn finish(self) -> Vec<u8> {
        self.kept
    }

    /// Most instances lie within one chunk. Parsing one finds its end too, which saves a pass over it. Gives its length.
    fn take_whole_instance(&mut self, rest: &[u8]) -> Option<usize> {
        if self.depth != IN_INSTANCE || self.other.is_none() || !rest.starts_with(b"{") {
            return None;
        }
        let (small, length) = self.cut_down(rest).ok()?;
        self.kept.extend(small);
        self.kept.resize(self.kept.len() + line_breaks(&rest[..length]), b'\n');
        Some(length)
    }

    /// The next bracket or comma that is not inside a string.
    fn next_mark(&mut self, chunk: &[u8], from: usize) -> Option<usize> {
        for (at, byte) in chunk.iter().enumerate().skip(from) {
            match byte {
                _ if self.is_escaped => self.is_escaped = false,
                b'"' => self.in_string = !self.in_string,
                b'\\' => self.is_escaped = self.in_string,
                b'{' | b'[' | b'}' | b']' | b',' if !self.in_string => return Some(at),
                _ => {}
            }
        }
        None
    }

    /// The mark is the last byte kept. A bracket counts as inside what it opens or closes.
    fn act_on(&mut self, mark: u8) {
        let at = self.kept.len() - 1;
        match (mark, self.depth) {
            (b'[', IN_RESOURCES) => {
                self.in_resources = self.is_value_of(b"\"resources\"");
                (self.has_kept_a_block, self.after_last_block) = (false, at + 1);
            }
            _ if !self.in_resources => {}
            (b']', IN_RESOURCES) => self.in_resources = false,
            (b',', IN_RESOURCES) if !self.has_kept_a_block && self.is_block_plain => drop(self.kept.pop()),
            (b'{', IN_BLOCK) => {
                (self.block_start, self.other, self.is_block_plain) = (at, None, false);
                self.has_seen_instances = false;
            }
            (b'[', IN_INSTANCES) => self.start_instances(),
            (b'{', IN_INSTANCE) => self.instance_start = Some(at),
            (b'}', IN_INSTANCE) if self.other.is_some() => self.end_instance(),
            (b']', IN_INSTANCES) => self.other = None,
            (b'}', IN_BLOCK) => self.end_block(),
            _ => {}
        }
    }

    /// Whether the bracket that was just kept follows this key.
    fn is_value_of(&self, key: &[u8]) -> bool {
        let before = self.kept[..self.kept.len() - 1].trim_ascii_end();
        before.strip_suffix(b":").is_some_and(|before| before.trim_ascii_end().ends_with(key))
    }

    fn start_instances(&mut self) {
        if !self.is_value_of(b"\"instances\"") || std::mem::replace(&mut self.has_seen_instances, true) {
            return;
        }
        let block = serde_json::from_slice::<Block>(&[self.block(), b"]}"].concat()).ok();
        let grants =
            |r#type: &str| self.clouds.provider_of(r#type).is_some_and(|own| own.granting_type(r#type).is_some());
        self.other = block.filter(|block| !grants(&block.r#type));
        self.is_block_plain = self.other.is_some();
    }

    fn end_instance(&mut self) {
        let Some(start) = self.instance_start.take() else { return };
        match self.cut_down(self.kept.get(start..).unwrap_or_default()) {
            Ok((small, _)) => self.replace_from(start, &small),
            Err(clue) => {
                self.is_block_plain = false;
                self.clues.extend(clue);
            }
        }
    }

    /// The instance that these bytes start with, and its length in them. It must stay whole if it is a principal or a watched object, if the
    /// parser is to complain of it, or if it has a new clue: then the error has that.
    fn cut_down(&self, bytes: &[u8]) -> Result<(Vec<u8>, usize), Option<NewClue>> {
        let mut instances = serde_json::Deserializer::from_slice(bytes).into_iter();
        let Object::<&RawValue> { index_key, deposed, attributes, identity, provider: configuration } =
            instances.next().and_then(Result::ok).ok_or(None)?;
        str::from_utf8(&bytes[..instances.byte_offset()]).or(Err(None))?;
        let block = self.other.as_ref().ok_or(None)?;
        let (r#type, [json, identity]) =
            (&block.r#type, [attributes, identity].map(|own| own.map_or("", RawValue::get)));
        let mut shared_as = None;
        if let Some(provider) = self.clouds.provider_of(r#type) {
            let resource = Attributes {
                r#type,
                json,
                provider: "",
                defaults: &NO_DEFAULTS,
                identity,
                whereabouts: &Whereabouts::UNKNOWN,
            };
            let clue = provider
                .clue(&resource, block.mode == "data")
                .map(|clue| (configuration.unwrap_or_else(|| block.provider.clone()), clue));
            let new_clue = clue.filter(|clue| !self.clues.contains(clue));
            if new_clue.is_some()
                || provider.watched_object(&resource).is_some()
                || provider
                    .unfollowed(r#type)
                    .is_some_and(|when| when != Unfollowed::Always && unfollowed::part(when, json).is_some())
                || provider.account(&resource).is_some()
                || provider.principal_name(&resource).is_some()
            {
                return Err(new_clue);
            }
            if block.is_in_module_instance() && provider.must_not_be_shared(r#type) {
                shared_as = Fields::new(json).identity(r#type).map(|identity| Identity { id: digest(&identity) });
            }
        }
        let small =
            serde_json::to_vec(&Object { index_key, deposed, attributes: shared_as, identity: None, provider: None });
        Ok((small.or(Err(None))?, instances.byte_offset()))
    }

    fn end_block(&mut self) {
        let is_counted = |r#type: &str| {
            self.clouds.provider_of(r#type).is_some_and(|own| own.unfollowed(r#type) == Some(Unfollowed::Always))
        };
        let is_needless = |block: Block| !block.is_in_module_instance() && !is_counted(&block.r#type);
        self.is_block_plain = self.is_block_plain && serde_json::from_slice(self.block()).is_ok_and(is_needless);
        if self.is_block_plain {
            self.replace_from(self.after_last_block, &[]);
        } else {
            self.has_kept_a_block = true;
        }
        self.after_last_block = self.kept.len();
    }

    /// As far as it has come. In JSON whose brackets do not match, there may be none.
    fn block(&self) -> &[u8] {
        self.kept.get(self.block_start..).unwrap_or_default()
    }

    /// The line breaks stay.
    fn replace_from(&mut self, start: usize, with: &[u8]) {
        let lines = line_breaks(self.kept.get(start..).unwrap_or_default());
        self.kept.truncate(start);
        self.kept.extend_from_slice(with);
        self.kept.resize(self.kept.len() + lines, b'\n');
    }
}

impl Block {
    /// Only the instances of a module can share an object.
    fn is_in_module_instance(&self) -> bool {
        self.module.as_ref().is_some_and(|module| module.contains('['))
    }
}

fn line_breaks(bytes: &[u8]) -> usize {
    memchr::memchr_iter(b'\n', bytes).count()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::Sieve;
    use crate::cloud::CLOUDS;
    use crate::terraform::parse_state;

    fn sifted(state: &[u8], chunk: usize) -> Vec<u8> {
        let mut sieve = Sieve::new(CLOUDS);
        state.chunks(chunk).for_each(|chunk| sieve.push(chunk));
        sieve.finish()
    }

    #[test]
    fn every_recorded_state_reads_the_same_in_chunks_of_any_size() {
        let files = walkdir::WalkDir::new("tests/recordings").into_iter().flatten();
        for (index, file) in files.filter(|file| file.file_name() == "terraform.tfstate").enumerate() {
            let state = std::fs::read(file.path()).unwrap();
            let small = sifted(&state, 1 + index % 90);
            assert_eq!(parse_state(&small, CLOUDS), parse_state(&state, CLOUDS), "{}", file.path().display());
        }
    }

    #[test]
    fn other_resources_go_wherever_they_stand_and_a_fault_keeps_its_line() {
        let other =
            r#"{"type": "vm", "name": "a", "instances": [{"attributes": {"script": "]}\"\\", "disks": [{}]}}]}"#;
        let attributes = json!({"project": "p", "role": "roles/viewer", "member": "user:kim@example.com"});
        let member = format!(
            r#"{{"type": "google_project_iam_member", "name": "m", "instances": [{{"attributes": {attributes}}}]}}"#
        );
        for blocks in [vec![other], vec![other, other, &member, other], vec![&member, other, other, &member]] {
            let state = format!("{{\"version\": 4, \"resources\": [\n{}\n]}}", blocks.join(",\n"));
            let small = sifted(state.as_bytes(), 7);
            assert!(!String::from_utf8_lossy(&small).contains("vm"));
            assert_eq!(parse_state(&small, CLOUDS).unwrap(), parse_state(state.as_bytes(), CLOUDS).unwrap());
            let cut = &state.as_bytes()[..state.len() - 1];
            assert_eq!(parse_state(&sifted(cut, 7), CLOUDS), parse_state(cut, CLOUDS));
        }
    }
}
