package bank.batch;

import java.util.List;
import java.util.Map;

public class Reconciler {
    /** 日终对账：找出与清算文件金额不一致的流水。 */
    public List<String> findMismatches(Map<String, Long> ours, Map<String, Long> cleared) {
        return ours.keySet().stream().filter(id -> !ours.get(id).equals(cleared.get(id))).toList();
    }
}
