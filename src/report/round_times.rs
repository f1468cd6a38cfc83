//! Ticks on round times: whole years, months, days, hours and so on.

use chrono::{DateTime, Datelike, NaiveDate, NaiveDateTime};

use super::ticks::Tick;

const SECOND: i128 = 1_000_000_000;
const MINUTE: i128 = 60 * SECOND;
const HOUR: i128 = 60 * MINUTE;
const DAY: i128 = 24 * HOUR;
/// A mean month.
const MONTH: i128 = 730 * HOUR;
/// The first Monday of 1970 was its fifth day.
const MONDAY: i128 = 4 * DAY;

/// The ticks between two times in nanoseconds, at most about `room` characters of labels in a row. `grain` is the step
/// of the type. `None` for times beyond the calendar.
pub fn round_times(
    [min, max]: [i128; 2],
    grain: i128,
    has_date: bool,
    room: f64,
) -> Option<Vec<Tick>> {
    let date_letters = if has_date { 11.0 } else { 0.0 };
    let fits = |&step: &i128| {
        let letters = match step {
            DAY.. => 11.0,
            MINUTE.. => date_letters / 2.0 + 8.0,
            SECOND.. => date_letters / 2.0 + 11.0,
            _ => date_letters / 2.0 + 21.0,
        };
        step >= grain && (max - min) as f64 / step as f64 * letters <= room
    };
    let step = steps().find(fits)?;
    let times: Vec<i128> = if step >= MONTH {
        let month_of = |time| {
            as_clock(time).map(|clock| i128::from(clock.year()) * 12 + i128::from(clock.month0()))
        };
        let months = multiples(month_of(min)?, month_of(max)?, step / MONTH);
        months
            .filter_map(start_of_month)
            .filter(|&time| time >= min)
            .collect()
    } else {
        let origin = if step >= 7 * DAY { MONDAY } else { 0 };
        multiples(min - origin, max - origin, step)
            .map(|time| time + origin)
            .collect()
    };

    let (mut ticks, mut last_date) = (Vec::new(), None);
    for time in times {
        let clock = as_clock(time)?;
        let date_format = if step >= 12 * MONTH {
            "%Y"
        } else if step >= MONTH {
            "%Y-%m"
        } else {
            "%Y-%m-%d"
        };
        let time_format = if step >= MINUTE {
            "%H:%M"
        } else {
            "%H:%M:%S%.f"
        };
        // A date stands only where it changes.
        let is_new_date = has_date && last_date.replace(clock.date()) != Some(clock.date());
        let parts = [
            is_new_date.then_some(date_format),
            (step < DAY).then_some(time_format),
        ];
        let label = clock
            .format(&parts.into_iter().flatten().collect::<Vec<_>>().join(" "))
            .to_string();
        ticks.push(Tick {
            position: (time - min) as f64 / (max - min) as f64,
            label,
        });
    }
    Some(ticks).filter(|ticks| !ticks.is_empty())
}

/// The round lengths of time, ascending.
fn steps() -> impl Iterator<Item = i128> {
    let decimal = |unit: i128, powers: u32| {
        (0..powers).flat_map(move |power| [1, 2, 5].map(|n| n * 10i128.pow(power) * unit))
    };
    let calendar: [(i128, &[i128]); 5] = [
        (SECOND, &[1, 2, 5, 10, 15, 30]),
        (MINUTE, &[1, 2, 5, 10, 15, 30]),
        (HOUR, &[1, 2, 3, 6, 12]),
        (DAY, &[1, 2, 7, 14]),
        (MONTH, &[1, 2, 3, 6]),
    ];
    let middle = calendar
        .into_iter()
        .flat_map(|(unit, counts)| counts.iter().map(move |count| count * unit));
    decimal(1, 9).chain(middle).chain(decimal(12 * MONTH, 6))
}

/// The multiples of `step` from `min` to `max`.
fn multiples(min: i128, max: i128, step: i128) -> impl Iterator<Item = i128> {
    ((min + step - 1).div_euclid(step)..=max.div_euclid(step)).map(move |count| count * step)
}

fn as_clock(time: i128) -> Option<NaiveDateTime> {
    Some(
        DateTime::from_timestamp(
            time.div_euclid(SECOND).try_into().ok()?,
            time.rem_euclid(SECOND) as u32,
        )?
        .naive_utc(),
    )
}

/// Months count from January of the year 0.
fn start_of_month(month: i128) -> Option<i128> {
    let date = NaiveDate::from_ymd_opt(
        month.div_euclid(12) as i32,
        month.rem_euclid(12) as u32 + 1,
        1,
    )?;
    Some(i128::from(date.and_hms_opt(0, 0, 0)?.and_utc().timestamp()) * SECOND)
}
