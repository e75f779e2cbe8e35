//! What an expectation allows: a value, or an inclusive range.

use std::fmt;

use super::observed::Value;
use super::values::{Percent, Span};

/// What a metric's bounds are written in.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Unit {
    /// A number of samples, or a percentage of them.
    Samples,
    Number,
    /// Any number. A time stands for its seconds.
    Fraction,
    Time,
    /// Any text; a range compares it as a number.
    Text,
    /// `true` or `false`.
    Truth,
}

#[derive(Clone, Debug, PartialEq)]
enum Allowed {
    Text(String),
    /// In percent if `share`, and in seconds for a time.
    Range {
        least: f64,
        most: f64,
        share: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub struct Bound {
    written: String,
    allowed: Allowed,
}

/// Where a value lies against a bound.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Fit {
    Below,
    Within,
    Above,
}

impl Bound {
    pub fn parse(text: &str, unit: Unit) -> Result<Self, String> {
        let allowed = match (range(text, unit), unit) {
            (Ok(range), Unit::Text) if text.contains("..") => range,
            (_, Unit::Text) => Allowed::Text(text.to_owned()),
            (_, Unit::Truth) => match text.to_lowercase() {
                truth if truth == "true" || truth == "false" => Allowed::Text(truth),
                _ => return Err(format!("`{text}` is neither `true` nor `false`")),
            },
            (range, _) => range?,
        };
        if let Allowed::Range { least, most, share } = allowed {
            if least > most {
                return Err(format!("the range `{text}` is empty"));
            }
            let top = if share { 100.0 } else { f64::INFINITY };
            let is_from_bottom =
                least <= 0.0 && (unit != Unit::Fraction || least == 0.0 || least.is_infinite());
            if is_from_bottom && most >= top && unit != Unit::Text {
                return Err(format!("`{text}` allows every value, so it checks nothing"));
            }
        }
        Ok(Self { written: text.to_owned(), allowed })
    }

    pub fn is_share(&self) -> bool {
        matches!(self.allowed, Allowed::Range { share: true, .. })
    }

    pub fn is_text(&self) -> bool {
        matches!(self.allowed, Allowed::Text(_))
    }

    /// Whether it asks for some of the requests, but not for all.
    pub fn is_partial_share(&self) -> bool {
        self.is_share() && self.fit(0.0) == Fit::Below && self.fit(100.0) == Fit::Above
    }

    pub fn is_open_above(&self) -> bool {
        matches!(self.allowed, Allowed::Range { most: f64::INFINITY, .. })
    }

    pub fn fit(&self, value: f64) -> Fit {
        match &self.allowed {
            Allowed::Range { least, .. } if value < *least => Fit::Below,
            Allowed::Range { most, .. } if value <= *most => Fit::Within,
            Allowed::Text(text) if *text == value.to_string() => Fit::Within,
            _ => Fit::Above,
        }
    }

    pub fn allows(&self, value: &Value) -> bool {
        match value {
            Value::Number(number) => self.fit(*number as f64) == Fit::Within,
            Value::Fraction(number) => self.fit(*number) == Fit::Within,
            Value::Text(text) => self.allows_text(text),
        }
    }

    fn allows_text(&self, value: &str) -> bool {
        match &self.allowed {
            Allowed::Text(text) => text == value,
            Allowed::Range { .. } => value.parse().is_ok_and(|value| self.fit(value) == Fit::Within),
        }
    }
}

fn range(text: &str, unit: Unit) -> Result<Allowed, String> {
    let share = unit == Unit::Samples && text.contains('%');
    let end = |end: &str, open: f64| match end.trim() {
        "" if text.contains("..") => Ok(open),
        "0" => Ok(0.0),
        end if share => end.parse().map(|Percent(percent)| percent),
        end if unit == Unit::Time => end.parse().map(|Span(length)| length.as_secs_f64()),
        end if unit == Unit::Fraction
            && let Ok(Span(length)) = end.parse() =>
        {
            Ok(length.as_secs_f64())
        }
        end => {
            let fits = |number: &f64| match unit {
                Unit::Text | Unit::Fraction => number.is_finite(),
                _ => *number >= 0.0 && number.fract() == 0.0,
            };
            let examples = if unit == Unit::Samples { "`15%..50%`" } else { "`2..3`" };
            let refusal = format!("`{text}` is not a bound such as `0`, `1..` or {examples}");
            end.parse().ok().filter(fits).ok_or(refusal)
        }
    };
    let (least, most) = text.split_once("..").unwrap_or((text, text));
    Ok(Allowed::Range { least: end(least, f64::NEG_INFINITY)?, most: end(most, f64::INFINITY)?, share })
}

impl fmt::Display for Bound {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.written)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::seeded;

    #[test]
    fn text_is_compared_as_typed() {
        let allows = |bound, value| Bound::parse(bound, Unit::Text).unwrap().allows_text(value);
        assert!(allows("True", "True") && !allows("True", "true"));
        assert!(!allows("1.30", "1.3"));
        assert!(allows("2..", "10") && !allows("2..", "many"));
        assert!(allows("a..b", "a..b"));
    }

    #[test]
    fn bounds_that_say_nothing_or_mix_units_are_refused() {
        for (text, unit) in [
            ("..", Unit::Number),
            ("0..", Unit::Samples),
            ("0%..100%", Unit::Samples),
            ("3..1", Unit::Number),
            ("5..50%", Unit::Samples),
            ("5%", Unit::Number),
            ("..5", Unit::Time),
            ("0.5", Unit::Samples),
            ("", Unit::Number),
            ("1", Unit::Truth),
        ] {
            assert!(Bound::parse(text, unit).is_err(), "{text}");
        }
    }

    proptest! {
        #![proptest_config(seeded())]

        #[test]
        fn ranges_include_both_ends(least in 1..50u32, width in 0..50u32, value in 0..120u32) {
            let most = least + width;
            let units = [("", Unit::Number), ("%", Unit::Samples), ("s", Unit::Time)];
            for (suffix, unit) in units {
                let within = |text: String| {
                    Bound::parse(&text, unit).unwrap().fit(value.into()) == Fit::Within
                };
                let (low, high) = (format!("{least}{suffix}"), format!("{most}{suffix}"));
                prop_assert_eq!(within(format!("{low}..{high}")), (least..=most).contains(&value));
                prop_assert_eq!(within(format!("{low}..")), value >= least);
                prop_assert_eq!(within(format!("..{high}")), value <= most);
                prop_assert_eq!(within(low), value == least);
            }
        }

        #[test]
        fn every_accepted_bound_can_fail(text in "[0-9.%sm -]{0,9}|\\PC{0,6}") {
            for unit in [Unit::Samples, Unit::Number, Unit::Time] {
                if let Ok(bound) = Bound::parse(&text, unit) {
                    let top = if bound.is_share() { 100.0 } else { f64::MAX };
                    prop_assert!([0.0, top].iter().any(|value| bound.fit(*value) != Fit::Within));
                }
            }
        }
    }
}
