package bank;

public class Account {
    long id;
    String bank;
    long balance;
    long sentToday;
    boolean frozen;

    void withdraw(long cents) {
        if (frozen || balance < cents) {
            throw new IllegalStateException("余额不足或账户已冻结");
        }
        balance -= cents;
    }

    /** 卡号脱敏，只留后四位。 */
    static String maskCardNumber(String number) {
        return "**** " + number.substring(number.length() - 4);
    }
}
