//! A rule's explanation. It reads as text, and as the Markdown of `docs/rules.md`.

use super::text::wrap;
use crate::detect::explanation;
use crate::model::Kind;

pub fn explain(kind: Kind) -> String {
    let rule = explanation(kind);
    let parts =
        [("", rule.what), ("Why it matters: ", rule.why), ("Example: ", rule.example), ("What to do: ", rule.action)];
    let prose = parts.map(|(title, text)| wrap(&format!("{title}{text}"), "")).join("\n\n");
    format!(
        "## {kind}\n\n{prose}\n\nThis leads to it:\n\n```hcl{}```\n\nThis does not:\n\n```hcl{}```\n",
        rule.bad, rule.good
    )
}
