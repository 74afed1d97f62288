package bank.loan;

public final class Repayment {
    /** 等额本息的月供。 */
    public static double monthlyPayment(double principal, double rate, int months) {
        double growth = Math.pow(1 + rate, months);
        return principal * rate * growth / (growth - 1);
    }

    /** 逾期罚息，按天计算。 */
    public static double overduePenalty(double owed, int days) {
        return owed * 0.0005 * days;
    }
}
