use super::*;

const KOTLIN: &str = r#"package shop

/** A cart. */
@Table(
    name = "class Not {",
)
data class Cart(
    val id: Int,
) : Base() {
    fun total(): Int =
        items.sum()

    @Test fun `is empty`() {
        val brace = '{'
        fun local() = """
fun hidden() {
"""
    }
    companion object {
        const val LIMIT = 3
    }
}
fun <T> List<T>.second(): T = this[1]
fun interface Fee { fun of(): Int }
val 默认 = Cart(1)
"#;

const CSHARP: &str = r#"namespace Shop
{
    /// <summary>A cart.</summary>
    [Serializable]
    public sealed class Cart<T> : Base
        where T : class
    {
        static readonly Money Zero =
            new Money(@"c:\", "}");
        public int Count { get; set; }
        public Cart(int count)
            : base(count)
        {
            Check(count);
        }
        public (int, int) Split<U>(U by) => (1, 2);
        async Task<List<int>> IStore.LoadAsync()
        {
        }
    }
    public record struct Money(int Cents);
}
"#;

const PHP: &str = r#"<p>It's a class Not {</p>
<?php
use function Shop\fee;

/** A cart. */
#[Entity]
final class Cart extends Base
{
    public const LIMIT = 3;
    abstract protected function fee(): int;

    # It's the sum.
    public static function &total(
        array $items
    ): int {
        return run(<<<'SQL'
}
function hidden() {
SQL);
    }
}
$a = new class extends Cart {};
function helper() { return '}'; }
"#;

const RUBY: &str = r#"module Shop
  # A cart.
  class Cart < Base
    LIMITS = [
      1,
    ].freeze
    def self.empty?(a) = a.nil?
    def total
      <<~SQL
def hidden
      SQL
    rescue Error
      0
    end

  private

    def <=>(other); end
  end
  module Utils
    def escape(s)
    end
  end
end
"#;

const SAMPLES: [(Dialect, &str); 4] =
    [(Dialect::Kotlin, KOTLIN), (Dialect::CSharp, CSHARP), (Dialect::Php, PHP), (Dialect::Ruby, RUBY)];

/// `expected` lists each symbol with its first and last line.
#[track_caller]
fn check(dialect: Dialect, text: &str, expected: &str) {
    for text in [text.to_string(), format!("\u{feff}{}", text.replace('\n', "\r\n"))] {
        let found = definitions(dialect, &text);
        let shown = found.iter().map(|it| format!("{} {}-{}", it.symbol(), it.first_row + 1, it.last_row + 1));
        assert_eq!(shown.collect::<Vec<_>>().join(", "), expected);
    }
}

#[test]
fn kotlin_definitions_are_found() {
    let expected = "Cart 3-22, Cart.total 10-11, Cart.is empty 13-18, Cart.LIMIT 20-20, List.second 23-23, Fee 24-24, \
                    默认 25-25";
    check(Dialect::Kotlin, KOTLIN, expected);
    assert!(definitions(Dialect::Kotlin, KOTLIN)[2].is_test);
}

#[test]
fn csharp_definitions_are_found() {
    let expected = "Cart 3-20, Cart.Count 10-10, Cart.Cart 11-15, Cart.Split 16-16, Cart.LoadAsync 17-19, Money 21-21";
    check(Dialect::CSharp, CSHARP, expected);
}

#[test]
fn php_definitions_are_found() {
    check(Dialect::Php, PHP, "Cart 5-21, Cart.LIMIT 9-9, Cart.fee 10-10, Cart.total 12-20, helper 23-23");
}

#[test]
fn ruby_definitions_are_found_and_a_namespace_is_no_type() {
    let expected = "Shop 1-24, Shop.Cart 2-19, Cart.LIMITS 4-6, Cart.empty? 7-7, Cart.total 8-14, Cart.<=> 18-18, \
                    Shop.Utils 20-23, Utils.escape 21-22";
    check(Dialect::Ruby, RUBY, expected);
    let found = definitions(Dialect::Ruby, RUBY);
    assert_eq!([found[0].kind, found[6].kind], [Kind::Scope, Kind::Type]);
}

#[test]
fn in_damaged_text_every_definition_lies_within_the_file() {
    let mut random = fastrand::Rng::with_seed(5);
    let noise: Vec<_> = "{}()\"'\\#/*\n\r名<@[\u{1}".chars().collect();
    for (dialect, sound) in SAMPLES.repeat(50) {
        let mut chars: Vec<_> = sound.chars().collect();
        for _ in 0..6 {
            chars.insert(random.usize(..=chars.len()), noise[random.usize(..noise.len())]);
        }
        let text: String = chars[..random.usize(..=chars.len())].iter().collect();
        for found in definitions(dialect, &text) {
            let rows = [found.first_row, found.name_row, found.last_row, text.lines().count() - 1];
            assert!(rows.is_sorted(), "{found:?} in {text}");
        }
    }
}

#[test]
fn deep_nesting_is_cut_off() {
    assert_eq!(definitions(Dialect::Kotlin, &"class A {\n".repeat(5000)).len(), MAX_NESTING_DEPTH);
}
