//! The daemon's pages, read without a browser.

use super::{Daemon, eventually};

#[derive(Debug)]
pub struct Page {
    pub html: String,
    /// Without its tags, and with one space between words.
    pub text: String,
}

impl Daemon {
    #[track_caller]
    pub fn page(&self, path: &str) -> Page {
        let reply =
            eventually("the page loads", || Some(self.call("GET", path, &[], "")).filter(|reply| reply.status != 503));
        assert_eq!(reply.status, 200, "{path}: {}", reply.body);
        let text: String = reply.body.split('<').filter_map(|piece| Some(piece.split_once('>')?.1)).collect();
        Page { text: Vec::from_iter(text.split_whitespace()).join(" "), html: reply.body }
    }

    /// Waits until the page says this.
    #[track_caller]
    pub fn page_with(&self, path: &str, words: &str) -> Page {
        eventually(&format!("{path} says {words}"), || Some(self.page(path)).filter(|page| page.text.contains(words)))
    }
}

impl Page {
    #[track_caller]
    pub fn says(&self, words: &str) -> &Self {
        assert!(self.text.contains(words), "`{words}` is not in: {}", self.text);
        self
    }

    #[track_caller]
    pub fn lacks(&self, words: &str) -> &Self {
        assert!(!self.text.contains(words), "`{words}` is in: {}", self.text);
        self
    }

    /// Where the first link with this text leads.
    #[track_caller]
    pub fn link(&self, text: &str) -> String {
        let (before, _) =
            self.html.split_once(&format!(">{text}</a>")).unwrap_or_else(|| panic!("no {text}: {}", self.text));
        before.rsplit("href=\"").next().unwrap().split('"').next().unwrap().replace("&#38;", "&")
    }
}
