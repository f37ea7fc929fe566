//! The parts of the shuffle protocol: ids, the request's query, and the header before each segment.

use std::io::Read;

use overhand_formats::vint;

use crate::Attempt;
use crate::fetch::{Failure, Fault, Segment};

/// Every request and reply carries these two headers.
pub(super) const IDENTITY: &str = "name: mapreduce\r\nversion: 1.0.0\r\n";

const MAX_ID_LEN: usize = 1000;

/// An id such as `job_1700000000000_0001`.
#[derive(Clone, Debug, PartialEq)]
pub struct JobId(String);

impl JobId {
    pub fn new(id: &str) -> Self {
        Self(id.to_owned())
    }

    pub fn attempt_id(&self, attempt: Attempt) -> String {
        format!("attempt_{}_{attempt}", self.0.trim_start_matches("job_"))
    }

    /// Accepts only what [`Self::attempt_id`] gives for a map of this job.
    pub fn parse_map(&self, id: &str) -> Option<Attempt> {
        let mut fields = id.rsplit('_').map(|field| field.parse().ok());
        let (number, task) = (fields.next()??, fields.next()??);
        Some(Attempt::map(task, number)).filter(|&attempt| self.attempt_id(attempt) == id)
    }

    /// The path and query that ask for one partition of these outputs.
    pub fn target(&self, partition: u32, attempts: &[Attempt]) -> String {
        let ids: Vec<_> = attempts.iter().map(|&attempt| self.attempt_id(attempt)).collect();
        format!("/mapOutput?job={}&reduce={partition}&map={}", self.0, ids.join(","))
    }

    pub fn write_header(&self, segment: &Segment, partition: u32, out: &mut Vec<u8>) {
        let id = self.attempt_id(segment.attempt);
        vint::append(id.len() as i64, out);
        out.extend_from_slice(id.as_bytes());
        for number in [segment.part_len as i64, segment.raw_len as i64, partition.into()] {
            vint::append(number, out);
        }
    }

    pub fn read_header(&self, partition: u32, from: &mut impl Read) -> Result<Segment, Failure> {
        let cut = |cause| Fault::Cut.because(format!("cannot read a segment's header: {cause}"));
        let id_len = usize::try_from(vint::read(from).map_err(cut)?).unwrap_or(usize::MAX);
        let mut id = [0; MAX_ID_LEN];
        let id = id.get_mut(..id_len).ok_or_else(|| Fault::BadId.because("an id is too long"))?;
        from.read_exact(id).map_err(cut)?;
        let id = String::from_utf8_lossy(id);
        let attempt = self.parse_map(&id);
        let attempt = attempt.ok_or_else(|| Fault::BadId.because(format!("{id:?} is no map")))?;

        let mut length = || {
            u64::try_from(vint::read(from).map_err(cut)?)
                .map_err(|_| Fault::WrongLength.because(format!("{id} has a negative length")))
        };
        let (part_len, raw_len) = (length()?, length()?);
        match vint::read(from).map_err(cut)? {
            sent if sent == i64::from(partition) => Ok(Segment { attempt, raw_len, part_len }),
            sent => Err(Fault::WrongReduce.because(format!("{id} came for reducer {sent}"))),
        }
    }
}

/// What `UrlHash` signs. The port is the server's own.
pub fn signed_text(port: u16, target: &str) -> String {
    format!("{port}{target}")
}

/// A request's parameters, not yet checked against the job.
pub(super) struct Query<'a> {
    pub job: JobId,
    pub partition: u32,
    pub maps: Vec<&'a str>,
    pub keep_alive: bool,
}

impl<'a> Query<'a> {
    pub fn parse(target: &'a str) -> Result<Self, &'static str> {
        let query = target.strip_prefix("/mapOutput?").ok_or("only /mapOutput is served")?;
        let values = |name: &'static str| {
            query.split('&').filter_map(move |pair| pair.strip_prefix(name)?.strip_prefix('='))
        };
        let only = |name| match values(name).collect::<Vec<_>>()[..] {
            [value] => Ok(value),
            _ => Err("job and reduce must each be given once"),
        };
        let maps: Vec<_> = values("map").flat_map(|ids| ids.split(',')).collect();
        if maps.is_empty() {
            return Err("no map is named");
        }
        Ok(Self {
            job: JobId::new(only("job")?),
            partition: only("reduce")?.parse().map_err(|_| "reduce is not a number")?,
            maps,
            keep_alive: values("keepAlive").any(|value| value.eq_ignore_ascii_case("true")),
        })
    }
}
