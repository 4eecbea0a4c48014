// Runs the official SPICE and saves each item's scores: RunSpice INPUT.json OUTPUT.json
// SPICE's own -out option indents its JSON with a JavaScript engine, which Java 15 and later no longer have.

import edu.anu.spice.SpiceArguments;
import edu.anu.spice.SpiceScorer;
import java.lang.reflect.Constructor;
import java.nio.file.Files;
import java.nio.file.Path;

public class RunSpice {
    public static void main(String[] paths) throws Exception {
        Constructor<SpiceScorer> newScorer = SpiceScorer.class.getDeclaredConstructor();
        Constructor<SpiceArguments> newArguments = SpiceArguments.class.getDeclaredConstructor(String[].class);
        newScorer.setAccessible(true);
        newArguments.setAccessible(true);

        SpiceScorer scorer = newScorer.newInstance();
        scorer.scoreBatch(newArguments.newInstance((Object) new String[] {paths[0], "-silent"}));
        Files.writeString(Path.of(paths[1]), scorer.stats.toJSONString());
        System.exit(0);
    }
}
