package bank;

public class TransferService {
    private static final long DAILY_LIMIT = 5_000_000;

    /** 两个账户之间转账。按编号顺序加锁，避免死锁。 */
    public void transfer(Account from, Account to, long cents) {
        checkDailyLimit(from, cents);
        synchronized (from.id < to.id ? from : to) {
            synchronized (from.id < to.id ? to : from) {
                from.withdraw(cents + crossBankFee(from, to, cents));
                to.balance += cents;
            }
        }
    }

    /** 单日累计金额不能超过限额。 */
    private void checkDailyLimit(Account account, long cents) {
        if (account.sentToday + cents > DAILY_LIMIT) {
            throw new IllegalStateException("超过单日限额");
        }
    }

    /** 跨行收千分之一的手续费。 */
    private long crossBankFee(Account from, Account to, long cents) {
        return from.bank.equals(to.bank) ? 0 : cents / 1000;
    }
}
