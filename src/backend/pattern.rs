//! `*` and `**` in a state's URL.

use globset::{GlobBuilder, GlobMatcher};

#[derive(Clone, Debug)]
pub struct Pattern {
    text: String,
    glob: GlobMatcher,
}

impl Pattern {
    /// Only stars are special: workspaces and folders may have brackets in their names.
    pub fn new(text: &str) -> Result<Self, String> {
        let escaped: Vec<_> = text.split('*').map(globset::escape).collect();
        let glob = GlobBuilder::new(&escaped.join("*")).literal_separator(true).backslash_escape(false).build();
        let glob = glob.map_err(|error| format!("bad pattern: {}", error.kind()))?.compile_matcher();
        Ok(Self { text: text.to_owned(), glob })
    }

    /// Splits a path into the folders before its first star, and the pattern below them.
    pub fn split(path: &str) -> Result<(&str, Option<Self>), String> {
        let Some(star) = path.find('*') else { return Ok((path, None)) };
        let (folder, rest) = path.split_at(path[..star].rfind('/').map_or(0, |slash| slash + 1));
        Ok((folder, Some(Self::new(rest)?)))
    }

    pub fn as_str(&self) -> &str {
        &self.text
    }

    pub fn is_match(&self, path: &str) -> bool {
        self.glob.is_match(path)
    }

    /// Whether the path matches, or a folder above it does.
    pub fn is_match_or_above(&self, path: &str) -> bool {
        std::path::Path::new(path).ancestors().any(|path| self.glob.is_match(path))
    }

    /// How many levels deep a match can be.
    pub fn depth(&self) -> usize {
        if self.text.contains("**") { usize::MAX } else { self.text.split('/').count() }
    }

    /// The part of a path from the first star to the last.
    pub fn matched<'a>(&self, path: &'a str) -> Option<&'a str> {
        let is_companion = [".tflock", ".backup", ".lock.info"].iter().any(|end| path.ends_with(end));
        if !self.is_match(path) || is_companion || path.split('/').any(|segment| segment == ".terraform") {
            return None;
        }
        let (prefix, suffix) = (self.text.split('*').next()?, self.text.rsplit('*').next()?);
        let middle = path.strip_prefix(prefix).and_then(|rest| rest.strip_suffix(suffix));
        // `**/` also matches no folder at all.
        Some(middle.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_match_is_named_by_what_the_stars_took() {
        for (pattern, path, matched) in [
            ("*.tfstate", "prod.tfstate", Some("prod")),
            ("*.tfstate", "eu/prod.tfstate", None),
            ("**/terraform.tfstate", "eu/prod/terraform.tfstate", Some("eu/prod")),
            ("**/terraform.tfstate", "terraform.tfstate", Some("")),
            ("**/terraform.tfstate", "eu/.terraform/terraform.tfstate", None),
            ("env-*/[a]/*.tfstate", "env-eu/[a]/net.tfstate", Some("eu/[a]/net")),
        ] {
            assert_eq!(super::Pattern::new(pattern).unwrap().matched(path), matched, "{pattern} {path}");
        }
    }
}
