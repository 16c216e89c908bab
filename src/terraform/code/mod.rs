//! One file of code, in either syntax.

mod described;
mod expression;
mod hcl;
mod json;
mod outline;
mod template;
pub mod tree;
mod words;

pub use described::{described, mentions};
pub use expression::parse_expression;
pub use json::constant;
pub use outline::{Part, Shape, outline, verbatim_lines};
pub use template::parse_template;
use tree::Block;
pub use words::{without_comment, words};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Syntax {
    Hcl,
    Json,
    /// As in `terraform.tfvars.json`.
    JsonValues,
}

#[derive(Debug, Default)]
pub struct CodeFile {
    pub text: String,
    /// Its blocks and arguments.
    pub body: Block,
}

impl Syntax {
    pub fn of(file_name: &str) -> Self {
        match file_name.strip_suffix(".json") {
            Some(rest) if rest.ends_with(".tf") || rest.ends_with(".tofu") => Self::Json,
            Some(_) => Self::JsonValues,
            None => Self::Hcl,
        }
    }
}

/// The error has the line and never its text.
pub fn parse_code(bytes: &[u8], syntax: Syntax) -> Result<CodeFile, String> {
    let text = encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n");
    // A comment would swallow all that follows it.
    if syntax == Syntax::Hcl && text.trim_end().contains('\r') && !text.contains('\n') {
        return Err("its lines end in a carriage return alone, which Terraform refuses".into());
    }
    let body = match syntax {
        Syntax::Hcl => hcl::body(&text),
        Syntax::Json => json::body(&text),
        Syntax::JsonValues => json::values(&text),
    }?;
    Ok(CodeFile { text, body })
}

impl CodeFile {
    pub fn written(&self, span: &std::ops::Range<usize>) -> &str {
        self.text.get(span.clone()).unwrap_or_default()
    }

    /// The reason in a `# flapwatch:ignore REASON` among the comments just above the block.
    pub fn excuse(&self, block: &Block) -> Option<&str> {
        let above = self.text.get(..block.span.start)?.trim_end_matches([' ', '\t']).lines().rev();
        let mut comments = above.map_while(|line| line.trim().strip_prefix('#').or(line.trim().strip_prefix("//")));
        comments
            .find_map(|comment| comment.trim().strip_prefix("flapwatch:ignore"))
            .map(|reason| reason.trim_start_matches(':').trim())
    }
}
