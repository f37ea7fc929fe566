//! Dates and times as keys. One without an offset is taken to be in UTC.

use chrono::format::{Fixed, Item, Parsed, StrftimeItems};
use chrono::{DateTime, NaiveDate, NaiveTime, Weekday};

use super::Tag;

const DAY: i64 = 86_400;

/// Appends the day, the second in it and the nanoseconds. A plain date of our era takes four bytes,
/// which leaves room in the sort's key prefix for the next field.
#[inline]
pub(super) fn append(seconds: i64, nanos: u32, key: &mut Vec<u8>) {
    let (day, second) = (seconds.div_euclid(DAY), seconds.rem_euclid(DAY) as u32);
    if let Ok(day) = u16::try_from(day) {
        let [high, low] = day.to_be_bytes();
        key.extend_from_slice(&[Tag::Day as u8, high, low]);
    } else {
        key.push(if day < 0 { Tag::EarlyDay } else { Tag::LateDay } as u8);
        key.extend_from_slice(&day.to_be_bytes());
    }
    // A part that is there never starts with a byte of 0.
    if second > 0 || nanos > 0 {
        key.extend_from_slice(&(second + (1 << 16)).to_be_bytes()[1..]);
    }
    match nanos {
        0 => key.push(0),
        _ => key.extend_from_slice(&(nanos + (1 << 24)).to_be_bytes()),
    }
}

/// Undoes [`append`], but for the tag.
pub(super) fn read_text(tag: Tag, bytes: &mut impl Iterator<Item = u8>) -> Option<String> {
    let mut number = |first: i64, len| {
        (0..len).try_fold(first, |sum, _| Some(sum << 8 | i64::from(bytes.next()?)))
    };
    let day = number(0, if matches!(tag, Tag::Day) { 2 } else { 8 })?;
    let (mut second, mut nanos) = (0, 0);
    if let first @ 1.. = number(0, 1)? {
        second = number(first, 2)? - (1 << 16);
        if let first @ 1.. = number(0, 1)? {
            nanos = number(first, 3)? - (1 << 24);
        }
    }
    Some(text(day.checked_mul(DAY)?.checked_add(second)?, nanos as u32))
}

pub(super) fn text(seconds: i64, nanos: u32) -> String {
    match DateTime::from_timestamp(seconds, nanos) {
        Some(time) if seconds % DAY == 0 && nanos == 0 => time.date_naive().to_string(),
        Some(time) => time.naive_utc().to_string(),
        None => seconds.to_string(),
    }
}

#[derive(Clone, Debug)]
pub(super) enum DateFormat {
    Iso,
    Custom(Vec<Item<'static>>),
}

impl DateFormat {
    pub fn custom(format: &str) -> Result<Self, String> {
        let items = StrftimeItems::new(format).parse_to_owned().ok();
        if items.iter().flatten().any(|item| *item == Item::Fixed(Fixed::TimezoneName)) {
            return Err(
                "%Z cannot be read, as a zone's name does not tell its offset; %z reads +0100"
                    .into(),
            );
        }
        items.filter(|_| format.contains('%')).map(Self::Custom).ok_or_else(|| {
            format!("{format:?} is not a date format; write it as for strftime, such as %d/%m/%Y")
        })
    }

    /// Seconds and nanoseconds since 1970.
    #[inline]
    pub fn parse(&self, text: &[u8]) -> Option<(i64, u32)> {
        match self {
            Self::Iso => Iso(text).instant(),
            Self::Custom(items) => parse_custom(str::from_utf8(text).ok()?, items),
        }
    }
}

/// The common formats that read `text`, for a message.
pub(super) fn formats_of(text: &[u8]) -> Vec<String> {
    let days = ["%d/%m/%Y", "%m/%d/%Y", "%Y/%m/%d", "%d.%m.%Y", "%d-%m-%Y", "%m-%d-%Y", "%d %b %Y"];
    let days = days.into_iter().chain(["%d-%b-%Y", "%d %B %Y", "%b %d, %Y", "%B %d, %Y"]);
    let times = ["", " %H:%M", " %H:%M:%S", " %I:%M %p", " %I:%M:%S %p"];
    let has_century = text.array_windows().any(|it: &[u8; 4]| it.iter().all(u8::is_ascii_digit));
    let year = if has_century { "%Y" } else { "%y" };
    let formats = days.flat_map(|day| times.map(|time| day.replace("%Y", year) + time));
    let reads =
        |format: &String| DateFormat::custom(format).is_ok_and(|it| it.parse(text).is_some());
    formats.filter(reads).collect()
}

fn parse_custom(text: &str, items: &[Item]) -> Option<(i64, u32)> {
    let mut parsed = Parsed::new();
    chrono::format::parse(&mut parsed, text, items.iter()).ok()?;
    if parsed.timestamp().is_none() {
        // What the format leaves out is at its start. A setter keeps a value that is there.
        if parsed.to_naive_date().is_err() {
            if parsed.year_mod_100().is_none() {
                let _ = parsed.set_year(2000);
            }
            let _ = (parsed.set_month(1), parsed.set_day(1));
        }
        if parsed.hour_mod_12().is_none() {
            let _ = parsed.set_hour(0);
        }
        let _ = parsed.set_minute(0);
    }
    let offset = parsed.offset().unwrap_or(0);
    let time = parsed.to_naive_datetime_with_offset(offset).ok()?.and_utc();
    Some((time.timestamp() - i64::from(offset), time.timestamp_subsec_nanos().min(999_999_999)))
}

/// What is left of an ISO 8601 text. chrono reads only the part of the standard that RFC 3339 kept,
/// and takes `01-02-03` for a date in the year 1.
struct Iso<'a>(&'a [u8]);

impl Iso<'_> {
    #[inline]
    fn instant(mut self) -> Option<(i64, u32)> {
        let midnight = self.date()?.and_time(NaiveTime::MIN).and_utc().timestamp();
        if self.0.is_empty() {
            return Some((midnight, 0));
        }
        self.take(b"Tt ").then_some(())?;
        let (seconds, nanos) = self.time()?;
        let offset = self.offset()?;
        self.0.is_empty().then_some((midnight + seconds - offset, nanos))
    }

    #[inline]
    fn date(&mut self) -> Option<NaiveDate> {
        let year = self.digits(4)? as i32;
        let has_dashes = self.take(b"-");
        if self.take(b"W") {
            let week = self.digits(2)?;
            self.take(b"-");
            let weekday = Weekday::try_from(self.digits(1).unwrap_or(1).checked_sub(1)? as u8);
            return NaiveDate::from_isoywd_opt(year, week, weekday.ok()?);
        }
        let (month, day) = match (self.count_digits(), has_dashes) {
            (3, _) => return NaiveDate::from_yo_opt(year, self.digits(3)?),
            (0, false) if self.0.is_empty() => (1, 1),
            (2, true) if self.0.len() == 2 => (self.digits(2)?, 1),
            (2, true) => (self.digits(2)?, self.take(b"-").then(|| self.digits(2))??),
            (4, false) => (self.digits(2)?, self.digits(2)?),
            _ => return None,
        };
        NaiveDate::from_ymd_opt(year, month, day)
    }

    fn time(&mut self) -> Option<(i64, u32)> {
        let (hour, minute, second) = (self.digits(2)?, self.sixtieths(), self.sixtieths());
        let mut nanos = 0;
        if second.is_some() && self.take(b".,") {
            let count = self.count_digits();
            let kept = count.clamp(1, 9);
            nanos = self.digits(kept)? * 10u32.pow(9 - kept as u32);
            self.0 = &self.0[count - kept..];
        }
        let (minute, second) = (minute.unwrap_or(0), second.unwrap_or(0));
        // 24:00 is the end of a day, and :60 a leap second.
        let is_valid = hour < 24 && minute < 60 && second <= 60
            || (hour, minute, second, nanos) == (24, 0, 0, 0);
        is_valid.then_some((i64::from(hour * 3600 + minute * 60 + second), nanos))
    }

    fn offset(&mut self) -> Option<i64> {
        self.take(b" ");
        if matches!(self.0, b"" | b"Z" | b"z" | b"UTC") {
            self.0 = &[];
            return Some(0);
        }
        let sign = if self.take(b"-") { -1 } else { self.take(b"+").then_some(1)? };
        let (hours, minutes) = (self.digits(2)?, self.sixtieths().unwrap_or(0));
        (hours < 24 && minutes < 60).then_some(sign * i64::from(hours * 3600 + minutes * 60))
    }

    /// Minutes or seconds, with or without a colon before them.
    fn sixtieths(&mut self) -> Option<u32> {
        let mut rest = Iso(self.0.strip_prefix(b":").unwrap_or(self.0));
        rest.digits(2).inspect(|_| self.0 = rest.0)
    }

    #[inline]
    fn count_digits(&self) -> usize {
        self.0.iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    #[inline]
    fn digits(&mut self, count: usize) -> Option<u32> {
        let (digits, rest) = self.0.split_at_checked(count)?;
        let add = |sum, &digit| Some(sum * 10 + char::from(digit).to_digit(10)?);
        digits.iter().try_fold(0, add).inspect(|_| self.0 = rest)
    }

    /// Passes one byte, if it is any of these.
    #[inline]
    fn take(&mut self, any_of: &[u8]) -> bool {
        let is_there = self.0.first().is_some_and(|byte| any_of.contains(byte));
        self.0 = &self.0[usize::from(is_there)..];
        is_there
    }
}
