//! Lines up the `=` and the comments of neighbouring lines, as `terraform fmt` does.

use std::ops::RangeInclusive;

use crate::terraform::{verbatim_lines, without_comment};

/// Splits a line where its right part is to be lined up.
type Split = fn(&str) -> Option<(&str, &str)>;

/// Only the runs of lines that reach into `touched` change.
pub fn align(text: &str, touched: RangeInclusive<usize>) -> String {
    let Some(verbatim) = verbatim_lines(text) else { return text.to_owned() };
    let mut lines: Vec<_> = text.split('\n').map(str::to_owned).enumerate().collect();
    for split in [at_the_equals_sign as Split, at_the_comment] {
        let takes_part = |(number, line): &(usize, String)| !verbatim.contains(number) && split(line).is_some();
        for run in lines.chunk_by_mut(|one, next| takes_part(one) && takes_part(next)) {
            if takes_part(&run[0]) && run.iter().any(|(number, _)| touched.contains(number)) {
                line_up(run, split);
            }
        }
    }
    Vec::from_iter(lines.into_iter().map(|(_, line)| line)).join("\n")
}

fn line_up(run: &mut [(usize, String)], split: Split) {
    let widths = run.iter().filter_map(|(_, line)| split(line)).map(|(left, _)| left.chars().count());
    let width = widths.max().unwrap_or(0);
    for (_, line) in run {
        if let Some((left, right)) = split(line) {
            *line = format!("{left}{} {right}", " ".repeat(width - left.chars().count()));
        }
    }
}

/// A value that goes on in the next line takes no part.
fn at_the_equals_sign(line: &str) -> Option<(&str, &str)> {
    let code = without_comment(line);
    let pieces =
        code.split('"').scan(0, |start, piece| Some((std::mem::replace(start, *start + piece.len() + 1), piece)));
    let mut marks =
        pieces.step_by(2).flat_map(|(start, piece)| piece.char_indices().map(move |(at, c)| (start + at, c)));
    let (at, _) = marks.find(|(_, c)| *c == '=')?;
    let depth: i32 = marks.map(|(_, c)| i32::from("([{".contains(c)) - i32::from(")]}".contains(c))).sum();
    let is_operator = code[at + 1..].starts_with(['=', '>']) || code[..at].ends_with(['!', '<', '>']);
    (depth == 0 && !is_operator).then(|| (line[..at].trim_end(), &line[at..]))
}

fn at_the_comment(line: &str) -> Option<(&str, &str)> {
    let (code, comment) = line.split_at(without_comment(line).len());
    (!comment.is_empty() && !code.trim().is_empty()).then(|| (code.trim_end(), comment))
}
