//! Lines up the `=` and the comments of neighbouring lines, as `terraform fmt` does.

use std::ops::RangeInclusive;

use crate::terraform::without_comment;

/// Splits a line where its right part is to be lined up.
type Split = fn(&str) -> Option<(&str, &str)>;

/// Only the runs of lines that reach into `touched` change.
pub fn align(text: &str, touched: RangeInclusive<usize>) -> String {
    let mut lines: Vec<_> = text.split('\n').map(str::to_owned).collect();
    for split in [at_the_equals_sign as Split, at_the_comment] {
        let mut first = 0;
        for run in lines.chunk_by_mut(|one, next| split(one).is_some() && split(next).is_some()) {
            if first <= *touched.end() && first + run.len() > *touched.start() {
                let width = run.iter().filter_map(|line| split(line)).map(|(left, _)| left.chars().count()).max();
                for line in run.iter_mut() {
                    if let Some(((left, right), width)) = split(line).zip(width) {
                        *line = format!("{left:width$} {right}");
                    }
                }
            }
            first += run.len();
        }
    }
    lines.join("\n")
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
