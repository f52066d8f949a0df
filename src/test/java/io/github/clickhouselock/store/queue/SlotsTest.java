package io.github.clickhouselock.store.queue;

import static org.assertj.core.api.Assertions.assertThat;

import io.github.clickhouselock.store.ClaimSpec;
import java.util.HashSet;
import java.util.Set;
import org.junit.jupiter.api.Test;

class SlotsTest {
    private final Slots slots = new Slots(null, "client");

    private Slots.Slot take(String name) {
        return slots.take(new ClaimSpec(name, "id", 1, 0, 0, false, 1));
    }

    @Test
    void aLostLeaseCostsNoOtherNameASlot() {
        Slots.Slot before = take("calm");
        slots.freeAfter(before, 0);

        slots.retire(take("lost"));

        assertThat(take("calm")).isEqualTo(before);
    }

    @Test
    void aRetiredSlotIsNeverTakenAgainHoweverManyNamesHaveOne() {
        Set<Slots.Slot> retired = new HashSet<>();
        for (int i = 0; i < 10_000; i++) {
            Slots.Slot slot = take("n" + i % (i < 5_000 ? 3 : 1_500));
            assertThat(retired.add(slot)).isTrue();
            slots.retire(slot);
        }
    }
}
