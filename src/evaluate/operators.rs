//! The operators, on values.

use super::types::Type;
use super::value::{Kind, Outcome, Stop, Value, beyond};
use crate::model::symbol;
use crate::terraform::tree::Operator;

pub fn apply(operator: Operator, left: &Value, right: &Value) -> Outcome {
    Ok(match operator {
        Operator::Equal => equals(left, right)?.into(),
        Operator::NotEqual => (!equals(left, right)?).into(),
        Operator::Or => (left.flag()? | right.flag()?).into(),
        Operator::And => (left.flag()? & right.flag()?).into(),
        Operator::Less => (left.float()? < right.float()?).into(),
        Operator::AtMost => (left.float()? <= right.float()?).into(),
        Operator::Greater => (left.float()? > right.float()?).into(),
        Operator::AtLeast => (left.float()? >= right.float()?).into(),
        Operator::Add => Value::number(left.whole()? + right.whole()?)?,
        Operator::Subtract => Value::number(left.whole()? - right.whole()?)?,
        Operator::Multiply => Value::number(left.whole()? * right.whole()?)?,
        Operator::Divide | Operator::Remainder if right.whole()? == 0.0 => beyond("a number is divided by zero")?,
        Operator::Divide => Value::number(left.whole()? / right.whole()?)?,
        Operator::Remainder if left.whole()? == 0.0 => Value::number(left.whole()?)?,
        Operator::Remainder => Value::number(left.whole()? % right.whole()? + 0.0)?,
    })
}

/// Nothing is converted: `1` is not `"1"`, and an empty list is not `[]`.
pub fn equals(left: &Value, right: &Value) -> Outcome<bool> {
    let is_plain = |value: &Value| matches!(value.kind, Kind::Bool(_) | Kind::Number(_) | Kind::Text(_));
    if (left.marks.is_loose || right.marks.is_loose)
        && is_plain(left)
        && is_plain(right)
        && Type::of(left) != Type::of(right)
    {
        return beyond("two values are compared, and their exact types are not known");
    }
    let is_alike = has_same_content(left, right)?;
    if !is_alike || left.is_null() || !left.is_known() || left.depth() == 0 {
        return Ok(is_alike);
    }
    let types = [left, right].map(Type::of);
    match left.all_marks().is_loose || right.all_marks().is_loose || types.iter().any(Type::has_any) {
        true => beyond("two collections are compared, and their exact types are not known"),
        false => Ok(types[0] == types[1]),
    }
}

fn has_same_content(left: &Value, right: &Value) -> Outcome<bool> {
    Ok(match (&left.kind, &right.kind) {
        (Kind::Null(_), Kind::Null(_)) => true,
        (Kind::Open(open), Kind::Null(_)) | (Kind::Null(_), Kind::Open(open)) if open.may_be_null => {
            return Err(Stop::Open);
        }
        (Kind::Null(_), _) | (_, Kind::Null(_)) => false,
        (Kind::Bool(one), Kind::Bool(other)) => one == other,
        (Kind::Number(one), Kind::Number(other)) => one == other,
        (Kind::Text(one), Kind::Text(other)) => one == other,
        (Kind::Text(one) | Kind::Pattern(one), Kind::Text(other) | Kind::Pattern(other)) => {
            if one != other && symbol::may_be_same(one, other) {
                return Err(Stop::Open);
            }
            one == other
        }
        (Kind::Open(one), Kind::Open(other)) if one.what.is_ok() && one.what == other.what => true,
        (Kind::Open(_) | Kind::Instance(_), _) | (_, Kind::Open(_) | Kind::Instance(_)) => return Err(Stop::Open),
        // It may stand for a variable that is converted to either.
        (Kind::Pattern(_), Kind::Bool(_) | Kind::Number(_)) | (Kind::Bool(_) | Kind::Number(_), Kind::Pattern(_)) => {
            return Err(Stop::Open);
        }
        (Kind::Items(..), Kind::Items(..)) | (Kind::Entries(..), Kind::Entries(..)) => {
            if (left.width() == 0) != (right.width() == 0) {
                return Ok(false);
            } else if !left.is_known() || !right.is_known() {
                return Err(Stop::Open);
            }
            let keys = [left, right].map(|own| own.entries().into_iter().flat_map(|entries| entries.all.keys()));
            let [keys, other_keys] = keys;
            let mut pairs = left.children().zip(right.children());
            left.width() == right.width()
                && keys.eq(other_keys)
                && pairs.all(|(one, other)| has_same_content(one, other).unwrap_or(false))
        }
        _ => false,
    })
}
