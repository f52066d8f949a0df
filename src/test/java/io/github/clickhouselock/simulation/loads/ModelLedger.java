package io.github.clickhouselock.simulation.loads;

import io.github.clickhouselock.load.model.Binding;
import io.github.clickhouselock.load.model.Landing;
import io.github.clickhouselock.load.model.LedgerChange;
import io.github.clickhouselock.load.model.LedgerEntry;
import io.github.clickhouselock.load.model.Plan;
import io.github.clickhouselock.load.model.TargetNames;
import io.github.clickhouselock.load.model.Workspace;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.stream.Collectors;

/** One target's ledger, in which the highest version of each key wins. */
final class ModelLedger {
    private final Map<String, LedgerEntry> entries = new TreeMap<>();
    Binding binding;

    ModelLedger copy() {
        ModelLedger copy = new ModelLedger();
        copy.entries.putAll(entries);
        copy.binding = binding;
        return copy;
    }

    Map<String, LedgerEntry> entries(List<String> ids) {
        return ids.stream().distinct().filter(entries::containsKey).collect(Collectors.toMap(id -> id, entries::get));
    }

    void apply(LedgerChange change, long now) {
        if (change instanceof LedgerChange.Loaded loaded) {
            Plan plan = loaded.workspace().plan();
            end(
                    loaded.workspace(),
                    member -> new Landing(loaded.target().blocks().only(member.partitions()), member.partitions()));
            bind(new Binding(
                    TargetNames.qualified(loaded.workspace().load().target()),
                    plan.origin().identity(),
                    plan.version(),
                    plan.origin().since(),
                    loaded.target().witnesses()));
        } else if (change instanceof LedgerChange.Discarded discarded) {
            end(discarded.workspace(), member -> null);
        } else if (change instanceof LedgerChange.Forgotten forgotten) {
            entries.replaceAll((id, last) -> forgotten.ids().covers(id) && last.loaded()
                    ? new LedgerEntry(Math.max(now, last.version() + 1), false, "", 0, last.mode(), null)
                    : last);
        } else if (change instanceof LedgerChange.Bound bound) {
            bind(bound.binding());
        } else {
            throw new AssertionError("No table of the model is renamed or emptied, so nothing calls for " + change);
        }
    }

    private void end(Workspace workspace, Function<Plan.Member, Landing> landingIfLoaded) {
        for (Plan.Member member : workspace.plan().members()) {
            Landing landing = landingIfLoaded.apply(member);
            entries.merge(
                    member.id(),
                    new LedgerEntry(
                            workspace.plan().version(),
                            landing != null,
                            member.digest(),
                            member.rows(),
                            workspace.load().mode(),
                            landing),
                    (last, next) -> next.version() >= last.version() ? next : last);
        }
    }

    private void bind(Binding next) {
        if (binding == null || next.version() >= binding.version()) {
            binding = next;
        }
    }
}
