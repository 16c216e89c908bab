//! Functions on numbers, times and networks.

use std::net::Ipv4Addr;

use chrono::{DateTime, FixedOffset, SecondsFormat, TimeDelta};
use ipnet::Ipv4Net;

use super::Work::{Computes, Writes};
use super::{Row, exactly, wrong_count};
use crate::evaluate::types::Type;
use crate::evaluate::value::{Outcome, Sequence, Value, beyond, refused};

/// Terraform's own limit.
const LONGEST_RANGE: usize = 1024;

pub const FUNCTIONS: &[Row] = &[
    ("abs", Computes, |all| of_one(all, f64::abs)),
    ("ceil", Computes, |all| of_one(all, |number| number.ceil() + 0.0)),
    ("floor", Computes, |all| of_one(all, |number| number.floor() + 0.0)),
    ("signum", Computes, |all| Value::number(exactly::<1>(all)?[0].integer()?.signum() as f64)),
    ("max", Computes, |all| extreme(all, f64::max)),
    ("min", Computes, |all| extreme(all, f64::min)),
    ("parseint", Computes, parseint),
    ("pow", Computes, pow),
    ("range", Computes, range),
    ("sum", Computes, sum),
    ("timeadd", Writes, timeadd),
    ("timecmp", Computes, timecmp),
    ("cidrhost", Writes, cidrhost),
    ("cidrnetmask", Writes, |all| Ok(network(&exactly::<1>(all)?[0])?.netmask().to_string().into())),
    ("cidrsubnet", Writes, cidrsubnet),
];

fn of_one(arguments: &[Value], make: fn(f64) -> f64) -> Outcome {
    Value::number(make(exactly::<1>(arguments)?[0].float()?))
}

fn extreme(arguments: &[Value], pick: fn(f64, f64) -> f64) -> Outcome {
    let numbers = arguments.iter().map(Value::float).collect::<Outcome<Vec<_>>>()?;
    numbers.into_iter().reduce(pick).map_or(wrong_count(), Value::number)
}

fn parseint(arguments: &[Value]) -> Outcome {
    let [text, base] = exactly(arguments)?;
    if text.is_known() && Type::of(text) != Type::Text {
        return refused("`parseint` is given no text");
    }
    let (text, base) = (text.text()?, base.integer()?);
    if !(2..=36).contains(&base) || text.len() > 24 {
        return beyond("`parseint` is given a base over 36, or a long number");
    }
    i128::from_str_radix(&text, base as u32)
        .map_or(refused("a text is no number"), |number| Value::number(number as f64))
}

fn pow(arguments: &[Value]) -> Outcome {
    let [base, power] = exactly(arguments)?;
    let (base, power) = (base.whole()? as i64, u32::try_from(power.whole()? as i64).ok());
    let result = power.and_then(|power| base.checked_pow(power));
    result.map_or(beyond("a power is a fraction, or has over 15 digits"), |number| Value::number(number as f64))
}

fn range(arguments: &[Value]) -> Outcome {
    let numbers = arguments.iter().map(Value::whole).collect::<Outcome<Vec<_>>>()?;
    let (start, end, step) = match numbers[..] {
        [end] => (0.0, end, if end < 0.0 { -1.0 } else { 1.0 }),
        [start, end] => (start, end, if end < start { -1.0 } else { 1.0 }),
        [start, end, step] => (start, end, step),
        _ => return wrong_count(),
    };
    let count = if start == end { 0.0 } else { ((end - start) / step).ceil() };
    if (start != end && count <= 0.0) || count > LONGEST_RANGE as f64 {
        return refused("a `range` has over 1,024 numbers, or steps away from its end");
    }
    let numbers =
        (0..count as usize).map(|index| Value::number(if index == 0 { start } else { start + step * index as f64 }));
    Ok(Value::sequence(Sequence::List(Type::Number), numbers.collect::<Outcome<_>>()?))
}

fn sum(arguments: &[Value]) -> Outcome {
    let items = exactly::<1>(arguments)?[0].items()?;
    let total = items.iter().try_fold(0.0, |total, item| Value::number(total + item.whole()?)?.float())?;
    if items.is_empty() { refused("`sum` is given an empty list") } else { Value::number(total) }
}

fn time(value: &Value) -> Outcome<DateTime<FixedOffset>> {
    let text = value.text()?;
    let time = DateTime::parse_from_rfc3339(&text)
        .ok()
        .filter(|_| !text.contains(['t', 'z', ' ', '.']) && !text.contains(":60"));
    time.map_or(beyond("a time is not in the usual form"), Ok)
}

fn timeadd(arguments: &[Value]) -> Outcome {
    let [start, length] = exactly(arguments)?;
    let (start, written) = (time(start)?, length.text()?);
    let unsigned = written.strip_prefix('-').unwrap_or(&written);
    // The library takes more units than Terraform does.
    let is_plain = unsigned.split_inclusive(['h', 'm', 's']).all(|part| part[..part.len() - 1].parse::<u16>().is_ok());
    let length = humantime::parse_duration(unsigned)
        .ok()
        .filter(|_| unsigned.is_ascii() && is_plain && unsigned.ends_with(['h', 'm', 's']));
    let length = length.and_then(|length| TimeDelta::from_std(length).ok());
    let end =
        length.and_then(|length| start.checked_add_signed(if written.starts_with('-') { -length } else { length }));
    end.map_or(beyond("a duration is not in the usual form"), |end| {
        Ok(end.to_rfc3339_opts(SecondsFormat::Secs, true).into())
    })
}

fn timecmp(arguments: &[Value]) -> Outcome {
    let [one, other] = exactly(arguments)?;
    Value::number(f64::from(time(one)?.cmp(&time(other)?) as i8))
}

fn network(value: &Value) -> Outcome<Ipv4Net> {
    value.text()?.parse::<Ipv4Net>().map(|network| network.trunc()).or_else(|_| beyond("a network is not plain IPv4"))
}

fn cidrhost(arguments: &[Value]) -> Outcome {
    let [prefix, host] = exactly(arguments)?;
    let (network, host) = (network(prefix)?, host.integer()?);
    let size = 1 << (32 - network.prefix_len());
    if !(-size..size).contains(&host) {
        return refused("a network has no such host");
    }
    Ok(Ipv4Addr::from(network.addr().to_bits() + host.rem_euclid(size) as u32).to_string().into())
}

fn cidrsubnet(arguments: &[Value]) -> Outcome {
    let [prefix, bits, number] = exactly(arguments)?;
    let (network, bits, number) = (network(prefix)?, bits.integer()?, number.integer()?);
    let length = i64::from(network.prefix_len()) + bits;
    if bits < 0 || number < 0 {
        return beyond("`cidrsubnet` is given a negative number");
    } else if length > 32 || number >> bits > 0 {
        return refused("a network has no such subnet");
    }
    Ok(format!("{}/{length}", Ipv4Addr::from(network.addr().to_bits() + (number << (32 - length)) as u32)).into())
}
