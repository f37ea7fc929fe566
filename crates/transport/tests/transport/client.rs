//! The client against servers that misbehave.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;
use std::time::Duration;

use overhand_transport::Attempt;
use overhand_transport::fetch::{Batch, Failure, Fault, SegmentSource};
use overhand_transport::http::{Client, Timeouts};

use crate::protocol::job;
use crate::server::secret;
use crate::support::{fetch, hadoops_segment, vector};

/// The reply that Hadoop's fetcher accepted, as a head and a body.
struct Reply {
    head: String,
    body: Vec<u8>,
}

/// Asks what Hadoop's fetcher asked, of a server that sends the reply in its own way.
fn fetch_from(
    read_timeout_ms: u64,
    serve: impl FnOnce(Reply, &mut TcpStream) -> std::io::Result<()> + Send,
) -> Result<Vec<Vec<u8>>, Failure> {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    thread::scope(|scope| {
        scope.spawn(|| {
            let mut stream = listener.accept().unwrap().0;
            let lines = BufReader::new(&stream).lines().map(Result::unwrap);
            let request: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
            let hadoops = fs::read_to_string(vector("http/request.bin")).unwrap();
            assert_eq!(request[0], hadoops.lines().next().unwrap());
            let hash = secret().sign(request[1].strip_prefix("UrlHash: ").unwrap());

            let mut head = fs::read(vector("http/reply.bin")).unwrap();
            let body = head.split_off(head.len() - 1110);
            let head = String::from_utf8(head).unwrap();
            let head = head.replace("GJctcFGHnsQXS8C5YQrU/LKl++M=", &hash);
            _ = serve(Reply { head, body }, &mut stream);
        });
        let timeouts =
            Timeouts { read: Duration::from_millis(read_timeout_ms), ..Timeouts::default() };
        fetch(&Client::new(job(), secret(), 3, timeouts), &host, &[1, 0])
    })
}

fn fetch_edited(edit: impl FnOnce(&mut Reply) + Send) -> Result<Vec<Vec<u8>>, Failure> {
    fetch_from(60_000, |mut reply, stream| {
        edit(&mut reply);
        stream.write_all(&[reply.head.as_bytes(), &reply.body].concat())
    })
}

fn fetch_with_head(from: &str, to: &str) -> Result<Vec<Vec<u8>>, Failure> {
    fetch_edited(|reply| reply.head = reply.head.replace(from, to))
}

#[test]
fn the_reply_is_read_with_or_without_a_length() {
    let expected = vec![hadoops_segment(3); 2];
    assert_eq!(fetch_edited(|_| {}).unwrap(), expected);
    assert_eq!(fetch_with_head("Content-Length: 1110\r\n", "").unwrap(), expected);
}

#[test]
fn each_bad_reply_has_its_own_fault() {
    let busy = |ms| Fault::Busy(Duration::from_millis(ms));
    let cases = [
        ("ReplyHash: ", "ReplyHash: AAAA", Fault::NoReply),
        ("ReplyHash", "Other", Fault::NoReply),
        ("name: mapreduce\r\n", "", Fault::NoReply),
        ("1.0.0", "2.0.0", Fault::NoReply),
        ("HTTP/1.1", "SSH-2.0", Fault::NoReply),
        ("200 OK", "401 No", Fault::NoReply),
        ("200 OK", "500 No", Fault::Unavailable),
        ("200 OK", "429 No", busy(1000)),
        ("200 OK", "429 No\r\nRetry-After: -1", busy(1000)),
        ("200 OK", "429 No\r\nretry-after: 30", busy(30)),
        ("1110", "1109", Fault::WrongLength),
    ];
    for (from, to, fault) in cases {
        assert_eq!(fetch_with_head(from, to).unwrap_err().fault, fault, "{to}");
    }
    let cut_at = |len| fetch_edited(|reply| reply.body.truncate(len)).unwrap_err().fault;
    assert_eq!(cut_at(555), Fault::Cut);
    assert_eq!(cut_at(700), Fault::Unreadable(Attempt::map(0, 0)));
}

#[test]
fn a_server_that_drips_is_given_up_on() {
    let failure = fetch_from(200, |_, stream| {
        loop {
            stream.write_all(b"H")?;
            thread::sleep(Duration::from_millis(20));
        }
    });
    assert!(failure.unwrap_err().cause.contains("stalled for 200 ms"));
}

#[test]
fn a_silent_server_is_left_once_its_outputs_are_not_wanted() {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let batch = Batch { host, attempts: vec![Attempt::map(0, 0)] };
    let client = Client::new(job(), secret(), 0, Timeouts::default());
    let asked = std::cell::Cell::new(0);
    let is_wanted = || asked.replace(asked.get() + 1) < 2;
    let failure = client.open(&batch, &is_wanted).err().unwrap();
    assert!(failure.cause.contains("no longer needed"), "{failure:?}");
}
