#![no_main]

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    overhand_parsers::json_records::check(input);
});
