//! A Slack message, as blocks.
//!
//! Whatever comes from a state or a cloud goes in `plain_text`, where no mark, link or mention means anything.

use std::collections::BTreeMap;

use serde::Serialize;

use super::{News, slack_words as words};
use crate::model::{Finding, Severity, Status};
use crate::report::lines;

const LONGEST_TEXT: usize = 2900;
/// A digest tells of this many, or of all that are high. Slack takes 50 blocks in all.
const FEW: usize = 8;
const MOST: usize = 45;

#[derive(Serialize)]
pub struct Post {
    text: String,
    unfurl_links: bool,
    mrkdwn: bool,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    blocks: Vec<Block>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Header {
        text: Text,
    },
    Section {
        text: Text,
        #[serde(skip_serializing_if = "Vec::is_empty")]
        fields: Vec<Text>,
    },
    Context {
        elements: Vec<Text>,
    },
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Text {
    PlainText { text: String, emoji: bool },
    Mrkdwn { text: String, verbatim: bool },
}

/// Escaped, and cut to Slack's limit between entities.
fn escaped(text: &str) -> String {
    let mut out = String::new();
    for c in text.chars() {
        if out.len() > LONGEST_TEXT {
            return out + "…";
        }
        match c {
            '&' => out.push_str("&amp;"),
            '<' => out.push_str("&lt;"),
            '>' => out.push_str("&gt;"),
            c if crate::model::is_invisible(c) => out.extend(c.escape_unicode()),
            c => out.push(c),
        }
    }
    out
}

fn plain(text: &str) -> Text {
    Text::PlainText { text: escaped(text), emoji: false }
}

fn section(text: &str) -> Block {
    Block::Section { text: plain(text), fields: Vec::new() }
}

/// A bar in the URL would start a label of its own.
fn link(url: &str, label: &str) -> Text {
    Text::Mrkdwn { text: format!("<{}|{label}>", escaped(&url.replace('|', "%7C"))), verbatim: true }
}

fn finding_in(news: &News) -> Option<&Finding> {
    match news {
        News::Opened(finding) | News::Worsened(finding) | News::Resolved(finding) => Some(finding),
        News::Failing(_) | News::Recovered(_) => None,
    }
}

/// What sort of news it is.
fn title(news: &News) -> String {
    let what = |finding: &Finding| if finding.fight { "IAM fight" } else { "IAM drift" };
    match news {
        News::Opened(it) => format!("{}: {} ({})", what(it), it.kind, it.severity),
        News::Worsened(it) => format!("{} got worse: {} ({})", what(it), it.kind, it.severity),
        News::Resolved(it) if it.status == Status::Resolved => format!("{} is over", what(it)),
        News::Resolved(it) => format!("{} is closed", what(it)),
        News::Failing(_) => "A source cannot be read".into(),
        News::Recovered(it) if it.last_success.is_none() => "A failing source is no longer watched".into(),
        News::Recovered(_) => "A source is no longer failing".into(),
    }
}

fn first_line(news: &News) -> String {
    match news {
        News::Opened(it) | News::Worsened(it) => words::opening(it),
        News::Resolved(it) => format!("{}: {}. It was: {}", title(news), words::ending(it), it.headline()),
        News::Failing(it) => format!("{}. Drift in {} is not being seen: {}", title(news), it.source, it.message),
        News::Recovered(it) => format!("{}: {}", title(news), it.source),
    }
}

/// In a digest: the first line, who did it, and the link.
fn entry(news: &News) -> Block {
    let Some(finding) = finding_in(news) else { return section(&first_line(news)) };
    let whom = words::last_change(finding).filter(|_| finding.status == Status::Open).map(lines::by_whom);
    let whom = whom.filter(|whom| !whom.is_empty()).map(|whom| format!(", {whom}")).unwrap_or_default();
    let pointer = finding.url.as_ref().map_or_else(|| plain(finding.id.as_str()), |url| link(url, finding.id.as_str()));
    Block::Section { text: plain(&format!("{}{whom}", first_line(news))), fields: vec![pointer] }
}

impl Post {
    pub fn new(text: &str, blocks: Vec<Block>) -> Self {
        Self { text: escaped(text), unfurl_links: false, mrkdwn: false, blocks }
    }

    pub fn text_alone(self) -> Self {
        Self { blocks: Vec::new(), ..self }
    }

    pub fn of(news: &News) -> Self {
        let first = first_line(news);
        let mut blocks = vec![section(&first)];
        let Some(finding) = finding_in(news) else { return Self::new(&first, blocks) };
        let mut footer = Vec::from_iter(finding.url.iter().map(|url| link(url, "Timeline and fix")));
        if matches!(news, News::Resolved(_)) {
            footer.push(plain(finding.id.as_str()));
        } else {
            let sides = words::sides_of(finding);
            blocks.extend((!sides.is_empty()).then(|| section(&sides.join("\n"))));
            blocks.push(section(&format!("Next: {}", words::next_step(finding))));
            let apply = words::last_change(finding).and_then(|change| change.author.link());
            footer.extend(apply.map(|url| link(url, "The apply")));
            footer.push(plain(&format!("{} · {}", title(news), finding.id)));
            footer.extend(finding.caveat.as_deref().map(plain));
        }
        blocks.push(Block::Context { elements: footer });
        Self::new(&first, blocks)
    }

    /// How many there are of each sort, and the worst of them.
    pub fn digest(all: &[News], url: Option<String>) -> Self {
        let mut all: Vec<_> = all.iter().collect();
        all.sort_by_key(|news| match news {
            News::Opened(finding) | News::Worsened(finding) => {
                (finding.rank(), finding.urgency(), finding.summary.clone())
            }
            News::Failing(_) => (2, 0, String::new()),
            _ => (i64::MAX, 0, String::new()),
        });
        let mut counts = BTreeMap::new();
        all.iter().for_each(|news| *counts.entry(title(news)).or_insert(0) += 1);
        let counts: Vec<_> = counts.iter().map(|(title, count)| format!("{count} × {title}")).collect();
        let heading = format!("flapwatch: {} updates", all.len());
        let mut blocks = vec![Block::Header { text: plain(&heading) }, section(&counts.join("\n"))];
        let is_high =
            |news: &News| matches!(news, News::Opened(it) | News::Worsened(it) if it.severity == Severity::High);
        let shown = all.iter().filter(|news| is_high(news)).count().clamp(FEW, MOST);
        blocks.extend(all.iter().take(shown).map(|news| entry(news)));
        let label = match all.len().saturating_sub(shown) {
            0 => "See them all".to_owned(),
            more => format!("See the other {more}"),
        };
        let rest = url.map_or_else(|| plain(&format!("{label} in /drift.")), |url| link(&url, &label));
        blocks.push(Block::Context { elements: vec![rest] });
        // A phone's notification shows only this text.
        let worst = all.first().filter(|news| matches!(news, News::Opened(_) | News::Worsened(_) | News::Failing(_)));
        let worst = worst.map(|news| format!("The worst: {}. ", first_line(news))).unwrap_or_default();
        Self::new(&format!("{heading}. {worst}{}", counts.join("; ")), blocks)
    }
}
