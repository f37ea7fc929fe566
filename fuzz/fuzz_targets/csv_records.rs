#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    overhand_parsers::csv_records::check(input);
});
