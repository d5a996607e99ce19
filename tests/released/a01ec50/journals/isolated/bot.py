from sorry_agents import Bot


class Tally(Bot):
    """Makes a mark for each game in which it is asked."""

    marked = False

    def choose(self, view, moves):
        if not self.marked:
            self.marked = True
            with open("marks", "a") as file:
                file.write("|")
        return view.rng.choice(moves)
