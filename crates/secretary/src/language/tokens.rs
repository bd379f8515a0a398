//! Splits text into words, in lower case and without accents or Markdown. Chinese and Japanese
//! put no spaces between words, so there each character is one.

use unicode_normalization::UnicodeNormalization;

/// Stands for whatever ends a sentence, a question mark apart.
pub const STOP: &str = ".";
/// Stands for whatever ends a clause.
pub const PAUSE: &str = ",";

pub fn is_unspaced(c: char) -> bool {
    matches!(c, '\u{3005}' | '\u{3040}'..='\u{30ff}' | '\u{3400}'..='\u{9fff}')
}

pub fn of(text: &str) -> Vec<String> {
    // A tick beside words adds nothing to them, and one alone leaves no courtesy to be found.
    let is_ornament = |c: &char| matches!(c, '\u{300}'..='\u{36f}' | '\u{fe0f}' | '\u{200d}' | '\u{1f3fb}'..='\u{1f3ff}' | '✅' | '✔' | '☑');
    let letters: Vec<char> = if text.is_ascii() {
        text.bytes().map(|byte| byte.to_ascii_lowercase().into()).collect()
    } else {
        text.nfkd().filter(|c| !is_ornament(c)).flat_map(char::to_lowercase).collect()
    };
    let is_spaced =
        |place: usize| letters.get(place).is_some_and(|c| c.is_alphanumeric() && !is_unspaced(*c));
    let (mut tokens, mut is_in_word) = (Vec::<String>::new(), false);
    let mut places = letters.iter().enumerate();
    while let Some((place, &c)) = places.next() {
        // Most text is plain words, which need none of the care below.
        let plain =
            letters[place..].iter().take_while(|c| !is_in_word && c.is_ascii_lowercase()).count();
        if plain > 1 {
            tokens.push(letters[place..place + plain].iter().collect());
            places.nth(plain - 2);
            is_in_word = true;
            continue;
        }
        let is_inside = is_in_word && is_spaced(place + 1);
        let mut bytes = [0; 4];
        let piece: &str = match c {
            'a'..='z' => c.encode_utf8(&mut bytes),
            ' ' => "",
            '\'' | '’' if is_inside => "'",
            '.' | '_' | '/' if is_inside => c.encode_utf8(&mut bytes),
            'ß' => "ss",
            '-' if is_inside => "",
            '.' | '!' | '。' | '\n' => STOP,
            ',' | ';' | ':' | '、' | '-' | '—' | '–' | '(' | ')' | '~' | '〜' => PAUSE,
            _ if c.is_whitespace() || "*_#>@'’‘\"“”„«»「」¡¿•・".contains(c) => {
                ""
            }
            _ => c.encode_utf8(&mut bytes),
        };
        let is_letter = is_spaced(place) || is_inside && "'’._/".contains(c);
        match tokens.last_mut() {
            // A kana's voicing mark stays with it.
            Some(last) if is_in_word && is_letter || matches!(c, '\u{3099}' | '\u{309a}') => {
                last.push_str(piece)
            }
            Some(last) if piece == STOP && last == STOP => {}
            _ if piece.is_empty() => {}
            _ => tokens.push(piece.to_owned()),
        }
        is_in_word = is_letter;
    }
    tokens
}
