//! Dates, timestamps and intervals, as far as constants in filters need them. Time zones are left to DuckDB's casts.

use chrono::{Datelike, Months, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, Timelike};

const SECOND: i64 = 1_000_000;
const DAY: i64 = 86_400 * SECOND;

/// A date or a timestamp, as a clock shows it.
#[derive(Clone, Debug, PartialEq)]
pub struct Moment {
    pub clock: NaiveDateTime,
    /// For a TIMESTAMPTZ, the offset or zone as it was written. It is empty for the session's own.
    pub zone: Option<String>,
}

/// A length of time. Months differ in length, so they are counted apart.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Interval {
    months: i32,
    microseconds: i64,
}

impl Moment {
    /// A timestamp without a zone.
    pub fn plain(clock: NaiveDateTime) -> Self {
        Self { clock, zone: None }
    }

    /// The start of a day.
    pub fn date(year: i32, month: i32, day: i32) -> Option<Self> {
        NaiveDate::from_ymd_opt(year, month as u32, day as u32).map(|date| Self::plain(date.into()))
    }

    /// An ISO date, perhaps with a time and a zone.
    pub fn parse(text: &str) -> Option<Self> {
        let (date, rest) = NaiveDate::parse_and_remainder(text.trim(), "%Y-%m-%d").ok()?;
        let Some(rest) = rest.strip_prefix([' ', 'T']) else {
            return rest.is_empty().then(|| Self::plain(date.into()));
        };
        let formats = ["%H:%M:%S%.f", "%H:%M"];
        let (time, zone) = formats
            .iter()
            .find_map(|format| NaiveTime::parse_and_remainder(rest, format).ok())?;
        Some(Self {
            clock: date.and_time(time),
            zone: (!zone.is_empty()).then(|| zone.into()),
        })
    }

    /// Whether its clock is the session's, and so compares with dates and timestamps that have no zone.
    pub fn is_local(&self) -> bool {
        self.zone.as_ref().is_none_or(String::is_empty)
    }

    /// `None` outside of the calendar.
    pub fn plus(&self, interval: Interval) -> Option<Self> {
        let months = Months::new(interval.months.unsigned_abs());
        let clock = match interval.months {
            0.. => self.clock.checked_add_months(months)?,
            _ => self.clock.checked_sub_months(months)?,
        };
        let clock = clock.checked_add_signed(TimeDelta::microseconds(interval.microseconds))?;
        Some(Self {
            clock,
            zone: self.zone.clone(),
        })
    }

    /// As `date_trunc`, for a unit from [`Interval::unit`].
    pub fn truncated(&self, unit: Interval) -> Option<Self> {
        let clock = if unit.months > 0 {
            let months = self.clock.year() * 12 + self.clock.month0() as i32;
            let months = months - months.rem_euclid(unit.months);
            Self::date(months.div_euclid(12), months.rem_euclid(12) + 1, 1)?.clock
        } else {
            // Weeks start on Mondays, so all shorter units are counted from one.
            let monday = Self::date(2001, 1, 1)?.clock;
            let clock = self
                .clock
                .with_nanosecond(self.clock.nanosecond() / 1000 * 1000)?;
            let excess = (clock - monday)
                .num_microseconds()?
                .rem_euclid(unit.microseconds);
            clock.checked_sub_signed(TimeDelta::microseconds(excess))?
        };
        Some(Self {
            clock,
            zone: self.zone.clone(),
        })
    }
}

impl Interval {
    pub const YEAR: Self = Self {
        months: 12,
        microseconds: 0,
    };
    pub const DAY: Self = Self {
        months: 0,
        microseconds: DAY,
    };

    /// One of the units that `INTERVAL` and `date_trunc` take.
    pub fn unit(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let (months, microseconds) = match name
            .strip_suffix('s')
            .filter(|stem| stem.len() > 1)
            .unwrap_or(&name)
        {
            "decade" => (120, 0),
            "year" | "yr" | "y" => (12, 0),
            "quarter" => (3, 0),
            "month" | "mon" => (1, 0),
            "week" | "w" => (0, 7 * DAY),
            "day" | "d" => (0, DAY),
            "hour" | "hr" | "h" => (0, 3600 * SECOND),
            "minute" | "min" | "m" => (0, 60 * SECOND),
            "second" | "sec" | "s" => (0, SECOND),
            "millisecond" | "ms" => (0, 1000),
            "microsecond" | "us" => (0, 1),
            _ => return None,
        };
        Some(Self {
            months,
            microseconds,
        })
    }

    /// Whole numbers of units, as in `1 year 2 days`.
    pub fn parse(text: &str) -> Option<Self> {
        let words: Vec<&str> = text.split_whitespace().collect();
        words.chunks(2).try_fold(Self::default(), |sum, pair| {
            let [count, unit] = pair else { return None };
            sum.plus(Self::unit(unit)?.times(count.parse().ok()?)?)
        })
    }

    /// `None` on overflow, as for [`Self::times`].
    pub fn plus(self, other: Self) -> Option<Self> {
        let months = self.months.checked_add(other.months)?;
        Some(Self {
            months,
            microseconds: self.microseconds.checked_add(other.microseconds)?,
        })
    }

    /// So many of these.
    pub fn times(self, count: i32) -> Option<Self> {
        let months = self.months.checked_mul(count)?;
        Some(Self {
            months,
            microseconds: self.microseconds.checked_mul(count.into())?,
        })
    }
}
