//! A rule's explanation. It reads as text, and as the Markdown of `docs/rules.md`.

use super::text::wrap;
use crate::detect::explanation;
use crate::model::Kind;

pub fn explain(kind: Kind) -> String {
    let own = explanation(kind);
    let parts =
        [("", own.what), ("Why it matters: ", own.why), ("Example: ", own.example), ("What to do: ", own.action)];
    format!("## {kind}\n\n{}\n", parts.map(|(title, text)| wrap(&format!("{title}{text}"), "")).join("\n\n"))
}
